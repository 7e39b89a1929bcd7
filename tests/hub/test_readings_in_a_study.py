"""Shared passes, the scan and the probe, in a study of simulated people who look at one patch."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from gaze_platform.analyses.probe.hiding import mean_falls, top_fifth
from gaze_platform.analyses.probe.steps import run_probe
from gaze_platform.errors import GazeError
from gaze_platform.progress import silent
from tests.support import tiny_hub
from tests.support.small_study import SmallStudy, gaze_here

pytestmark = pytest.mark.torch

#: The column and row of the red patch in each picture, of 8 × 4. They lie far apart.
PATCHES = [(0, 0), (7, 3), (3, 0), (0, 3), (7, 0), (4, 3)]
#: A network of one convolution, whose answer depends on the red patch times ``needs``.
MODEL = """\
from pathlib import Path
import numpy as np, torch


class Model:
    def __init__(self, device, needs=1, looks=1):
        self.needs, self.looks = needs, looks

    def cells(self, image):
        pixels = torch.tensor(np.array(image)).permute(2, 0, 1)[None] / 255
        redness = torch.tensor([1.0, -1, 0]).reshape(1, 3, 1, 1).expand(1, 3, 20, 20) / 400
        return torch.nn.functional.conv2d(pixels, redness, stride=20)[0, 0].clamp(min=0)

    def predict(self, image, question, boxes):
        cells = self.cells(image).roll(2 * (1 - self.looks), 0).repeat_interleave(2, 0)
        return {"maps": (torch.ones(2, 8, 8), torch.stack([cells, cells])), "answer": "red"}

    def log_probability(self, image, question, boxes, answer):
        with open(Path(__file__).with_name("calls.log"), "a") as log:
            log.write(".")
        return torch.nn.functional.logsigmoid(6 * (self.cells(image).max() - 0.5) * self.needs)
"""


def write_study(root, models):
    small = SmallStudy(root)
    for folder in ("images", "recordings"):
        (root / folder).mkdir()
    for number, (x, y) in enumerate(PATCHES):
        picture = Image.new("RGB", (160, 80), "grey")
        picture.paste("red", (20 * x, 20 * y, 20 * x + 20, 20 * y + 20))
        picture.save(root / "images" / f"i{number}.png")
    small.write(
        "questions.csv",
        [(f"q{n}", f"i{n}", "what") for n in range(6)],
        "question_id image_id question",
    )
    for subject in range(2):
        record(root, subject)
    (root / "mine.py").write_text(MODEL, encoding="utf-8")
    settings = 'stimuli = {questions = "questions.csv", images = "images"}\n[models]\n' + models
    (root / "study.toml").write_text(settings, encoding="utf-8")
    gaze_here("trust", root)
    return small


def record(root, subject):
    times = {"start_s": np.arange(6), "end_s": np.arange(6) + 0.9}
    shown = {"image_left_px": 0, "image_top_px": 0, "image_width_px": 800, "image_height_px": 400}
    shown |= {"screen_width_px": 800, "screen_height_px": 600, "subject": f"s{subject}"}
    x, y = (np.array(PATCHES) * 100 + np.random.default_rng(subject).uniform(30, 70, (6, 2))).T
    tables = {"trials": {"question_id": [f"q{n}" for n in range(6)], **shown}}
    for name, own in (tables | {"fixations": {"x_px": x, "y_px": y}}).items():
        pd.DataFrame(times | own).to_csv(
            root / "recordings" / f"s{subject}.{name}.csv", index=False
        )


def python_model(name, more=""):
    return f'{name} = {{kind = "python", path = "mine.py", frame = "stretch"{more}}}\n'


def test_the_probe_finds_what_an_answer_needs_and_resumes(tmp_path):
    models = {"true": "", "astray": ", options.looks = 0", "blind": ", options.needs = 0"}
    study = write_study(tmp_path, "".join(map(python_model, models, models.values())))
    calls = tmp_path / "calls.log"

    def stopped(items, label, total):
        for number, item in enumerate(items):
            if label.startswith("Probing") and number == 1:
                raise KeyboardInterrupt
            yield item

    with pytest.raises(KeyboardInterrupt):
        run_probe(tmp_path, "true", stopped)
    assert "on 4 questions" in study.run("probe").store.metadata("probe")["warnings"][0]
    for name in models:
        run_probe(tmp_path, name, silent)
    study.run("probe")
    assert len(calls.read_text(encoding="utf-8")) == 3 * 6 * 4
    rows = study.result("probe").fillna("").set_index(["model", "hidden", "less"]).sort_index()
    # Without its patch the logit goes from 3 to nearly −3, and log σ(3) − log σ(−3) is 3.
    for model, needed in (("true", [1, 1, 0]), ("astray", [0, 1, 0])):
        falls = [rows.fall[model, way, ""] for way in ("attention", "gaze", "other-pictures")]
        assert falls == pytest.approx(3 * np.array(needed), abs=0.25)
    assert rows.fall_low["true", "attention", "other-pictures"] > 2
    assert rows.fall_high["astray", "attention", "gaze"] < -2
    assert not rows.loc["blind", ["fall", "fall_low", "fall_high"]].to_numpy().any()

    record(tmp_path, 2)  # which changes where people look; a run must not probe again
    warnings = study.run("probe").store.metadata("probe")["warnings"]
    assert (len(warnings), len(study.result("probe"))) == (3, 0)
    assert len(calls.read_text(encoding="utf-8")) == 3 * 6 * 4


def test_the_probes_interval_is_students_over_pictures():
    falls = np.random.default_rng(0).normal(1, 1, (7, 3))
    rows = pd.DataFrame(falls, columns=["fall_attention", "fall_gaze", "fall_other_pictures"])
    twice = pd.concat([rows.assign(image_id=range(7))] * 2, ignore_index=True)
    *_, last = mean_falls(twice)
    expected = stats.ttest_rel(falls[:, 0], falls[:, 1]).confidence_interval()
    assert (last["fall_low"], last["fall_high"]) == pytest.approx(expected)
    assert not list(mean_falls(twice[twice.image_id < 4]))


def test_a_single_fixation_hides_the_fifth_around_it():
    hidden = top_fifth(np.eye(1024)[16 * 32 + 16])
    assert hidden.sum() == 205
    assert np.linalg.norm(np.argwhere(hidden) - 16, axis=1).max() < 8.5


def test_a_python_model_gets_the_scan(tmp_path):
    study = write_study(
        tmp_path, python_model("mine", ', scan = true, name = "Net", revision = "2"')
    )
    study.run("scan", "bits")
    layers, bits = study.result("layer_bits"), study.result("bits").query("deciding")
    bits = bits[bits.group == "all"]
    assert list(layers)[:6] == ["model", "layer", "beyond", "bits", "bits_low", "bits_high"]
    assert layers[["layer", "shown"]].to_numpy().tolist() == [[0, False], [1, True]]
    assert layers.sink_share.tolist() == pytest.approx([4 / 64, 1])
    assert study.result("head_correlations").correlation.gt(0.5).tolist() == [0, 0, 1, 1]
    assert bits[bits.model == "mine/best-heads"][["deciding", "shown"]].to_numpy().tolist() == [
        [1, 1]
    ]


def test_readings_share_one_pass_and_a_bad_one_costs_only_itself(tmp_path):
    import torch

    pytest.importorskip("transformers")
    tiny_hub.save_tower(tmp_path / "vit", "ViTForImageClassification")
    readings = {"raw": 'attention = "raw"', "deep": "layers = [9]", "scanned": "scan = true"}
    readings |= {"relative": 'attention = "relative"', "gradient": 'attention = "gradient"'}
    lines = (f'{name} = {{kind = "hub", name = "vit", {own}}}\n' for name, own in readings.items())
    study, passes = write_study(tmp_path, "".join(lines)), []

    def count(module, *_):
        passes.extend([1] * isinstance(module, torch.nn.Conv2d))

    with torch.nn.modules.module.register_module_forward_hook(count):
        models = study.run("scan").store.split("attention")
    assert (len(passes), list(models.ok)) == (6, ["raw", "scanned", "gradient"])
    assert "has layers 0 to 1" in models.parts["deep"].fault
    weights = {name: own["attention"].weight for name, own in models.ok.items()}
    assert not np.allclose(weights["raw"], weights["gradient"])
    assert study.result("layer_bits").layer.tolist() == [0, 1]

    run_probe(tmp_path, "raw", silent)
    study.run("probe")
    answers = study.result("question_probe")
    assert answers.answer.str.startswith("LABEL_").all() and answers.fall_gaze.abs().min() > 0


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ('m = {kind = "maps", path = "images"}', "of the kind maps"),
        ('m = {kind = "hub", name = "dino"}', "gives no answer or class"),
        (python_model("other"), r"has no \[models\.m\]. Its models: other"),
        (
            'm = {kind = "python", path = "short.py", frame = "stretch"}',
            "needs a method log_probability",
        ),
    ],
)
def test_what_cannot_be_probed(tmp_path, model, message):
    (tmp_path / "dino").mkdir()
    (tmp_path / "dino" / "config.json").write_text('{"model_type": "dinov2"}', encoding="utf-8")
    (tmp_path / "short.py").write_text(MODEL.partition("    def log_")[0], encoding="utf-8")
    write_study(tmp_path, model)
    with pytest.raises(GazeError, match=message):
        run_probe(tmp_path, "m", silent)


@pytest.mark.slow
def test_through_the_command(tmp_path):
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / "config.json").write_text('{"architectures": ["Vilt"]}', encoding="utf-8")
    odd = 'odd = {kind = "hub", name = "odd"}\n'
    study = write_study(tmp_path, python_model("mine", ", scan = true") + odd)
    done = gaze_here("probe", tmp_path, "--model", "mine")
    assert done.exit_code == 1
    assert "Model odd will be rejected" in done.stderr
    assert "the gaze less other pictures’ gaze" in done.stdout
    assert "attention_sinks fails for mine (layer 1 puts" in done.stdout
    [sinks] = study.result("checks").query("check == 'attention_sinks'").itertuples()
    assert not sinks.passed and "layer 1 puts 100% of its weight on 4 of 64" in sinks.detail
    assert "mine/best-heads" in (tmp_path / "results" / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_features_shared_readings_and_the_probe_are_the_same_on_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    pytest.importorskip("transformers")
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    network = tiny_hub.save_tower(tmp_path / "vit", "ViTForImageClassification").as_posix()
    models = "".join(
        f'{name} = {{kind = "hub", name = "{network}", attention = "{name}"}}\n'
        for name in ("raw", "gradient")
    )
    found = []
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        for compute in ("", f'[compute]\nscheduler = "{cluster.scheduler_address}"\n'):
            (root := tmp_path / str(len(found))).mkdir()
            study = write_study(
                root, f'{models}[features]\nname = "{network}"\nsize = 32\n{compute}'
            )
            run_probe(root, "raw", silent)
            store = study.run("probe").store
            assert store.metadata("region_features") == {"images": 6}
            assert store.metadata("attention", "gradient")["computed"] == 0
            weights = store.split("attention")["attention"].weight
            found.append([*weights, *study.result("question_probe").fall_gaze])
    assert found[1] == pytest.approx(found[0], abs=1e-5)


def test_the_methods_say_how_each_network_ran_and_a_bad_picture_costs_only_itself(tmp_path):
    pytest.importorskip("transformers")
    tiny_hub.save_smolvlm(tmp_path / "tuned")  # whose name does not show its family
    tiny_hub.save_tower(tmp_path / "convnet", "ResNetForImageClassification")
    short = 'kind = "hub", name = "tuned", max_answer_tokens = 1'
    models = f'last = {{{short}}}\nsaid = {{{short}, tokens = "answer"}}\n' + python_model("mine")
    study = write_study(tmp_path, models + 'cam = {kind = "hub", name = "convnet"}\n')
    (tmp_path / "images" / "i2.png").unlink()  # for one whose size can be read, but no more
    Image.effect_noise((160, 80), 50).save(picture := tmp_path / "images" / "i2.jpg")
    picture.write_bytes(picture.read_bytes()[:2000])
    store = study.run("report").store
    for name in ("last", "said", "mine", "cam"):
        assert store.tables("attention", name)["attention"].question_id.nunique() == 5
        assert "no attention for 1 question" in str(store.metadata("attention", name)["notes"])
    assert "5 of its 5 answers were cut off" in str(store.metadata("attention", "said")["notes"])
    page = (tmp_path / "results" / "report.html").read_text(encoding="utf-8")
    assert (
        "of the prompt’s last position in the local checkpoint tuned, on the picture stretched "
        "over 2 × 2 tiles, without the overview tile, with the prompt “{question} Answer with one"
    ) in page
    assert "of the positions that chose the answer’s tokens in" in page
    assert "Grad-CAM (Selvaraju et al., 2017) of the last stage in" in page
