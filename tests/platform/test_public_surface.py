"""What a release has offered, every later one offers. It may add to that, and take nothing away.

``python -m tests.platform.test_public_surface`` prints today's surface, to add to the list.
"""

import inspect
import shutil
from importlib import import_module
from typing import Literal, get_args, get_origin

import click
import pandas as pd

import gaze_platform
from gaze_platform.cli import main
from gaze_platform.definitions import definitions
from gaze_platform.engine.code import modules_like
from gaze_platform.quality.suites import SUITES
from gaze_platform.settings import Settings
from gaze_platform.settings.base import Section
from gaze_platform.steps import STEPS
from gaze_platform.steps.report import SECTIONS
from tests.support import DATA


def commands():
    context = click.Context(main)
    for name in main.list_commands(context):
        for place, parameter in enumerate(main.get_command(context, name).params):
            label = parameter.opts[0] if isinstance(parameter, click.Option) else f"#{place + 1}"
            yield f"gaze {name} {label}"
            for choice in getattr(parameter.type, "choices", ()):
                yield f"gaze {name} {label} {choice}"


def functions():
    for name in gaze_platform.__all__:
        yield f"python {name}"
        if inspect.isfunction(exported := getattr(gaze_platform, name)):
            for place, parameter in enumerate(inspect.signature(exported).parameters.values()):
                by_place = "" if parameter.kind == parameter.KEYWORD_ONLY else f" #{place + 1}"
                yield f"python {name} {parameter.name}{by_place}"


def within(annotation):
    yield annotation
    if get_origin(annotation) is not Literal:
        for part in get_args(annotation):
            yield from within(part)


def settings(section=Settings, table=""):
    if "kind" in section.model_fields:
        table += f"{get_args(section.model_fields['kind'].annotation)[0]}."
    for name, field in section.model_fields.items():
        plain = isinstance(field.default, str | int | float)  # a new default would change results
        yield f"setting {table}{name}" + (
            f" = {field.default}" if plain and name != "consent" else ""
        )
        for part in within(field.annotation):
            if get_origin(part) is Literal:
                yield from (f"setting {table}{name} may be {value}" for value in get_args(part))
            elif get_origin(part) is None and inspect.isclass(part) and issubclass(part, Section):
                yield from settings(part, f"{table}{name}.")


def results():
    for section in map(import_module, modules_like(SECTIONS)):
        yield from (f"result figures/{name}.svg" for name in getattr(section, "PLOTS", ()))
    for step in STEPS.values():
        yield from (f"result {name}" for name in step.files)
        for schema in step.results:
            yield from (f"result {schema.name}.csv {column}" for column in schema.names)
    for suites in SUITES.values():
        yield from (f"check {check.name}" for suite in suites for check in suite.checks)


def assets():
    """Those on which the manual lets a lab build its own."""
    listed = (DATA / "public-surface.txt").read_text(encoding="utf-8").splitlines()
    keys = definitions().resolve_asset_graph().get_all_asset_keys()
    return {f"asset {key.to_user_string()}" for key in keys}.intersection(listed)


def surface():
    return {*assets(), *commands(), *functions(), *settings(), *results()}


def test_all_that_was_released_is_still_there():
    released = (DATA / "public-surface.txt").read_text(encoding="utf-8").splitlines()
    assert set(released) - surface() == set()


def test_nothing_is_public_without_being_listed():
    listed = (DATA / "public-surface.txt").read_text(encoding="utf-8").splitlines()
    assert surface() - set(listed) == set()


def test_results_of_format_1_can_be_read(tmp_path):
    shutil.copytree(DATA / "format-1" / "expected", tmp_path / "results")
    (tmp_path / "results" / "provenance.json").write_text("{}", encoding="utf-8")
    tables = gaze_platform.read_results(tmp_path)
    for path in (tmp_path / "results").glob("*.csv"):
        written = pd.read_csv(path)
        assert tables[path.stem].shape == written.shape
        figures = written.dropna(axis=1, how="all").select_dtypes(float)
        pd.testing.assert_frame_equal(tables[path.stem][list(figures)].astype(float), figures)


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
