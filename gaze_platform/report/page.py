"""Filling a template, so that the page needs nothing outside itself and runs only our script."""

from functools import cache

import jinja2


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(name: str, **values: object) -> str:
    """The page from ``templates/<name>.html``."""
    return _environment().get_template(f"{name}.html").render(**values)
