"""Write the reference pages from the code: ``python -m docs.reference.generate``.

A setting is described by its ``#:`` comment, above it or at the end of its line. A limit of a check
is described by that check.
"""

import inspect
import json
import re
import textwrap
from pathlib import Path
from typing import Literal, get_args, get_origin

import click

import gaze_platform
from gaze_platform.analyses.thesis.schemas import THESIS_TABLES
from gaze_platform.cli import main
from gaze_platform.models.mcan.training import TRAINING
from gaze_platform.quality.advice import ADVICE
from gaze_platform.quality.suites import SUITES
from gaze_platform.recordings.importing.trials import STIMULI
from gaze_platform.schemas import input_tables
from gaze_platform.settings import Settings
from gaze_platform.settings.base import Section
from gaze_platform.settings.checks import Checks
from gaze_platform.steps import STEPS

FOLDER = Path(__file__).parent
COMMAND = "python -m docs.reference.generate"
CHECKS = [(suite, check) for group in SUITES.values() for suite in group for check in suite.checks]
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_INPUTS = {
    "`NAME.trials.csv`": input_tables.TRIALS,
    "`NAME.gaze.csv`": input_tables.GAZE,
    "`NAME.fixations.csv`": input_tables.FIXATIONS,
    "`stimuli.questions`": input_tables.QUESTIONS,
    "`stimuli.regions`": input_tables.REGIONS,
    "`stimuli.areas`": input_tables.AREAS,
    "`subjects.csv`": input_tables.SUBJECTS,
    "`exclusions.csv`": input_tables.EXCLUSIONS,
    "`selection.csv`": input_tables.SELECTION,
    "A `table` model": input_tables.WEIGHTS,
    "The `predictions` of a `maps` model": input_tables.PREDICTIONS,
    "`gaze import --stimuli`": STIMULI,
}


def table(header, rows):
    def line(cells):
        return "| " + " | ".join(" ".join(c.split()).replace("|", r"\|") for c in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def prose(thing):
    """Its docstring, as Markdown."""
    return inspect.getdoc(thing).replace("``", "`")


def comment_on(section, name):
    """The ``#:`` comment on a field, in the class that last declares it with one."""
    pattern = rf"((?:^    #: .*\n)*)^    {name}: .*?(?:  #: (.*))?$"
    for owner in section.__mro__:
        if issubclass(owner, Section) and name in inspect.get_annotations(owner):
            above, beside = re.search(pattern, inspect.getsource(owner), re.M).groups("")
            if text := " ".join(above.replace("#:", "").split()) or beside:
                return text.replace("``", "`")
    limited = (f"The limit of `{c.name}`. {c.description}" for _, c in CHECKS if c.setting == name)
    return next(limited, "")


def within(annotation):
    yield annotation
    if get_origin(annotation) is not Literal:
        for part in get_args(annotation):
            yield from within(part)


def subsections(field):
    classes = (p for p in within(field.annotation) if get_origin(p) is None and inspect.isclass(p))
    return [each for each in classes if issubclass(each, Section)]


def sections(section=Settings, key=""):
    """Each table of ``study.toml`` with its key, and the settings that it holds itself."""
    own = {name: f for name, f in section.model_fields.items() if not subsections(f)}
    yield key, section, {name: field for name, field in own.items() if name != "kind"}
    for name, field in section.model_fields.items():
        for each in subsections(field):
            yield from sections(each, f"{key}.{name}".lstrip(".") + ".NAME" * (name == "models"))


def as_toml(value):
    return f"`{json.dumps(value, ensure_ascii=False)}`"


def default_of(field):
    if field.is_required():
        return "required"
    if field.default in (None, "", [], (), {}):
        return ""
    return as_toml(field.default) if len(str(field.default)) < 60 else "a text"


def values_of(field):
    parts = list(within(field.annotation))
    choices = [as_toml(v) for p in parts if get_origin(p) is Literal for v in get_args(p)]
    bounds = [
        f"{words} {getattr(rule, bound):,}"
        for rule in field.metadata
        for bound, words in _BOUNDS.items()
        if getattr(rule, bound, 2**63) < 2**63
    ]
    return ", ".join(choices + bounds)


def settings():
    yield "# Settings"
    yield "Paths are relative to the study, or absolute. An unknown key is an error."
    for key, section, fields in sections():
        if kind := section.model_fields.get("kind"):
            yield f"## `kind = {json.dumps(get_args(kind.annotation)[0])}`"
            yield f"In `[{key}]`. {prose(section)}"
        elif key:
            yield f"## `[{key}]`"
            yield prose(section)
        rows = [
            (f"`{name}`", default_of(field), values_of(field), comment_on(section, name))
            for name, field in fields.items()
        ]
        yield table(("Setting", "Default", "Values", "Meaning"), rows)


def commands():
    yield "# Commands"
    top = click.Context(main, info_name="gaze", terminal_width=100, **main.context_settings)
    for name in main.list_commands(top):
        command = main.get_command(top, name)
        yield f"## `gaze {name}`"
        yield f"```text\n{command.get_help(click.Context(command, top, name))}\n```"


def columns(title, schema):
    yield f"## {title}"
    yield f"{schema.description}."
    rows = [
        (f"`{column.name}`", column.kind + ", optional" * column.optional, column.description)
        for column in schema.columns
    ]
    yield table(("Column", "Type", "Meaning"), rows)


def inputs():
    yield "# Input tables"
    yield "Under each heading is what one row is. Ids are text. Further columns are allowed."
    for title, schema in _INPUTS.items():
        yield from columns(title, schema)


def results():
    yield "# Result files"
    yield (
        "`gaze run` writes these to `results/`. Under each heading is what one row is. A table "
        "that a study cannot fill has only its header. `training.csv` lies beside a checkpoint."
    )
    schemas = {f"{s.name}.csv": s for step in STEPS.values() for s in step.results}
    numbered = {f"thesis/{schema.name}.csv": schema for schema in THESIS_TABLES.values()}
    for name, schema in [*sorted(schemas.items()), *numbered.items(), ("training.csv", TRAINING)]:
        yield from columns(f"`{name}`", schema)


def checks():
    yield "# Checks"
    yield "Each limit is a setting of [`[checks]`](settings.md#checks), here with its default."
    rows = [
        (
            f"`{check.name}`",
            suite.about,
            check.description,
            check.expected(Checks()) if check.setting else "",
            ADVICE[check.name],
        )
        for suite, check in CHECKS
    ]
    yield table(("Check", "Of a", "Figure", "Limit", "If it fails"), rows)


def assets():
    from gaze_platform.definitions import defs

    yield "# Assets"
    yield "Later releases keep those that [Your own assets and checks](../extending.md) names."
    rows = []
    for spec in defs.resolve_all_asset_specs():
        key = spec.key.to_user_string()
        steps = [step for step in STEPS.values() if key == (step.asset or step.name)]
        files = [f"{schema.name}.csv" for step in steps for schema in step.results]
        files += [name for step in steps for name in step.files]
        about = spec.description + " It has a partition for each session." * bool(
            spec.partitions_def
        )
        reads = spec.metadata.get("reads", "")
        rows.append((f"`{key}`", spec.group_name, about, reads, ", ".join(sorted(files))))
    yield table(("Asset", "Group", "Is", "Reads", "Writes to `results/`"), sorted(rows))


def docstring(title, thing):
    """Its signature without types, and its docstring as ``help`` shows it."""
    call = ""
    if not (inspect.isclass(thing) and issubclass(thing, Exception)):
        given = inspect.signature(thing).parameters.values()
        bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
        call = textwrap.fill(f"{title}{inspect.Signature(bare)}", 100, subsequent_indent="    ")
    yield f"## `{title}`"
    yield "```text\n" + f"{call}\n\n{prose(thing)}".strip() + "\n```"


def python():
    yield "# Python"
    yield "These names of `gaze_platform` are its Python interface. All else may change."
    for name in gaze_platform.__all__:
        yield from docstring(name, exported := getattr(gaze_platform, name))
        for member, method in vars(exported).items():
            if inspect.isfunction(method) and not member.startswith("_"):
                yield from docstring(f"{name}.{member}", method)


def pages():
    """The text of each page, by its path."""
    note = f"<!-- Generated from the code by: {COMMAND} -->"
    return {
        FOLDER / f"{page.__name__}.md": "\n\n".join([note, *page()]) + "\n"
        for page in (settings, commands, inputs, results, checks, assets, python)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
