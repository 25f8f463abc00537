"""The templates, which are all read with the same settings."""

import marshal
import sys
from collections.abc import Callable, MutableMapping
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2

from aotpack.system.cache import cached, digest
from aotpack.system.resources import data_folder
from aotpack.text.quoting import c_string, comment_text
from aotpack.version import __version__


class Templates:
    """One folder of templates/, with the filters that only it needs."""

    def __init__(self, folder: str, **filters: Callable[..., object]) -> None:
        self._environment = jinja2.Environment(
            loader=_CachingLoader(data_folder("templates") / folder),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        self._environment.filters |= {"c_string": c_string, "comment_text": comment_text, "with_suffix": _with_suffix}
        self._environment.filters |= filters

    def render(self, template: str, /, **values: object) -> bytes:
        return self._environment.get_template(f"{template}.j2").render(values, version=__version__).encode()


class _CachingLoader(jinja2.FileSystemLoader):
    """Compiling the templates would be a fifth of a warm build's time."""

    def load(
        self, environment: jinja2.Environment, name: str, globals: MutableMapping[str, Any] | None = None
    ) -> jinja2.Template:
        source, file, is_current = self.get_source(environment, name)
        compilers = (str(Path(module).stat().st_mtime_ns) for module in (jinja2.__file__, __file__))
        key = digest("template", sys.version, *compilers, file, source)
        code = cached(key, lambda _: marshal.dumps(environment.compile(source, name, file))).read_bytes()
        return jinja2.Template.from_code(environment, marshal.loads(code), globals or {}, is_current)


def _with_suffix(path: str, suffix: str) -> str:
    return str(PurePosixPath(path).with_suffix(suffix))
