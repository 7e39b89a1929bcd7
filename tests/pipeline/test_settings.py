"""A wrong setting names its key and what is allowed."""

import re
import shutil
import textwrap

import pytest

from gaze_platform import settings
from gaze_platform.errors import GazeError
from gaze_platform.settings import load_settings
from gaze_platform.settings.method import Method
from tests.support import REPOSITORY, gaze


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[method]\nfilter = "median"', ["method.filter", "'median'", "'mean-step'", "'ivt'"]),
        ('[method]\nattended = "top:0"', ["method.attended", "above-uniform", "top:K"]),
        ("[method]\nmin_dwel_ms = 5", ["method.min_dwel_ms", "Did you mean min_dwell_ms?"]),
        ("[method]\nmin_gaze_ms = -1", ["method.min_gaze_ms", "greater than or equal to 0"]),
        ("[method]\nmin_gaze_ms = nan", ["method.min_gaze_ms", "finite"]),
        ('[models.m]\nkind = "cnn"', ["models.m.kind", "hub, maps, mcan, python"]),
        ('[models.m]\nkind = "table"', ["models.m.path is missing"]),
        ('[models.m]\nkind = "maps"\npath = "a"\nfram = 1', ["models.m.fram", "frame"]),
        ('[models.people]\nkind = "table"\npath = "a"', ['"people"', "rename"]),
        ('[models.m]\nkind = "table"\npath = "data\\new.csv"', ["backslash", "forward slashes"]),
        ('[recorder]\nfont = "fonts\\noto.ttf"', ["recorder.font", "forward slashes"]),
        ('[models.m]\nkind = "python"\npath = "a"\ndepends_on = ["b\\t"]', ["forward slashes"]),
        ('[compute]\ndevice = "tpu"', ["compute.device", '"cuda"']),
        ("[detector]", ["either stimuli.regions or a [detector]"]),
        ("[method\n", ["line 12"]),
        ('[stimuli]\nimages = "a"', ["line 12", "only once"]),
        ("[method]\nmin_votes = 1\nmin_votes = 2", ["only once"]),
    ],
)
def test_a_wrong_setting(small, text, words):
    small.configure(text)
    with pytest.raises(GazeError) as raised:
        load_settings(small.root)
    assert [word for word in ["study.toml", *words] if word not in str(raised.value)] == []


def test_a_citation_may_have_several_lines(tmp_path):
    text = '[stimuli]\nimages = "images"\ncitation = """Xu et al.,\n2014"""'
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    assert load_settings(tmp_path).stimuli.citation == "Xu et al.,\n2014"


def test_a_newer_format_is_refused_before_anything_else(tmp_path):
    (tmp_path / "study.toml").write_text("format = 2\n[something_new]", encoding="utf-8")
    with pytest.raises(GazeError, match=r"has format 2.*Upgrade"):
        load_settings(tmp_path)


def test_the_template_shows_the_defaults_and_settings_that_exist(tmp_path):
    template = settings.template()
    (tmp_path / "study.toml").write_text(template, encoding="utf-8")
    assert load_settings(tmp_path).method == Method()
    everything = re.sub(r"(?m)^# (?=\[|\w+ = )", "", re.sub(r"(?m)^regions = .*", "", template))
    (tmp_path / "study.toml").write_text(everything, encoding="utf-8")
    assert list(load_settings(tmp_path).models) == ["blip", "saliency", "mine", "mcan"]


def test_a_no_break_space_counts_as_a_space_only_outside_text(small):
    small.configure('[recorder]\nconsent\xa0= """\nD’accord\xa0?"""')
    assert load_settings(small.root).recorder.consent == "D’accord\xa0?"


@pytest.mark.slow
def test_a_new_kind_of_model_is_two_files(small, tmp_path):
    """By the manual's own recipe, in a copy of the source."""
    source = tmp_path / "source"
    shutil.copytree(REPOSITORY / "gaze_platform", source / "gaze_platform")
    for name in ("assets", "resources", "sensors", "expectations"):
        shutil.copytree(REPOSITORY / name, source / name)
    manual = (REPOSITORY / "docs" / "architecture.md").read_text(encoding="utf-8")
    recipe = re.search(r"   class CentreSettings.*?centre\"\n   ```", manual, re.S)[0]
    with (source / "gaze_platform/settings/models.py").open("a", encoding="utf-8") as file:
        file.write(textwrap.dedent(recipe.removesuffix("```")))
    (source / "gaze_platform/models/centre.py").write_text(
        "import numpy as np\nfrom gaze_platform.models.base import Prediction\n"
        "class Centre:\n  def __init__(self, *given): ...\n  def predict(self, questions):\n"
        "    return [Prediction(q, np.array([0, 1, 1, 0.0])) for q in questions.question_id]\n",
        encoding="utf-8",
    )
    small.configure('[models.new]\nkind = "centre"')
    assert gaze("run", small.root, cwd=source).returncode == 0
    assert set(small.result("attention").query("model == 'new' and weight > 0").region) == {1, 2}
    assert "a blob at the centre" in (small.root / "results/report.html").read_text("utf-8")
