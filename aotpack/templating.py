"""The templates, which are all read with the same settings."""

from collections.abc import Callable
from pathlib import PurePosixPath

import jinja2

from aotpack.quoting import c_string, comment_text
from aotpack.resources import data_folder


class Templates:
    """One folder of templates/, with the filters that only it needs."""

    def __init__(self, folder: str, **filters: Callable[..., object]) -> None:
        self._environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(data_folder("templates") / folder),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        self._environment.filters |= {"c_string": c_string, "comment_text": comment_text, "with_suffix": _with_suffix}
        self._environment.filters |= filters

    def render(self, template: str, /, **values: object) -> bytes:
        return self._environment.get_template(f"{template}.j2").render(values).encode()


def _with_suffix(path: str, suffix: str) -> str:
    return str(PurePosixPath(path).with_suffix(suffix))
