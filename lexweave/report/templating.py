"""Render HTML and SVG files from the package's Jinja templates, escaping all values."""

from importlib import resources
from typing import Any

from lexweave.errors import InputError
from lexweave.io import paths

#: A file with this marker in its first bytes was written by lexweave, so it may be replaced.
_GENERATOR_MARKER = b'name="generator" content="lexweave"'
_MAX_MARKER_OFFSET = 300


def check_page(path: str, overwrite: bool, flag: str) -> None:
    """Raise if `path`, the value of `flag`, exists, unless it is a page and `overwrite` is set."""
    if paths.exists(path) and not (overwrite and _is_generated_page(path)):
        raise InputError(
            f"{path}: already exists. Name another {flag}; --overwrite replaces an earlier one."
        )


def _is_generated_page(path: str) -> bool:
    if paths.is_directory(path):
        return False
    return _GENERATOR_MARKER in paths.read_bytes(path)[:_MAX_MARKER_OFFSET]


def write_page(path: str, template: str, **values: Any) -> None:
    """Render the file `template` of this package with `values`, and write it to `path`."""
    import jinja2

    source = resources.files(__package__).joinpath(template).read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(source).render(**values)
    paths.make_directory(paths.get_parent(path))
    paths.write_bytes(path, page.encode())
