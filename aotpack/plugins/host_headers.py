"""Finds the header of a plugin host's API: in an -I folder, in an installed package, or else by a pinned download.

The headers have their own licences, so aotpack doesn't carry them.
"""

import contextlib
import hashlib
import importlib.util
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack.errors import BuildError
from aotpack.system.cache import cached, digest

_SYSTEM_PREFIXES = ("/usr/local", "/usr")
_TIMEOUT = 15.0  # seconds for the connection, and for each wait on data
_PAUSES = (0.5, 2.0)  # seconds before each further try
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_LARGEST = 4 << 20


@dataclass(frozen=True)
class HostHeader:
    name: str
    url: str  # of one version, for good
    sha256: str
    install: str  # the command that installs a package which has it
    python_package: str | None = None  # has it in its `include` folder
    subfolder: str = ""  # where a system's package puts it, under `include`


def read_header(header: HostHeader, include_dirs: Sequence[Path], report: Callable[[str], None]) -> bytes:
    """The header's text. Only a download is held to the checksum: any version that the user has is theirs to use."""
    for folder in (*include_dirs, *_installed_folders(header)):
        path = folder / header.name
        try:
            text = path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as problem:
            raise BuildError(f"can't read {path}: {problem.strerror}", _hint(header)) from None
        report(f"header: {path}")
        return text

    def download(_: Path) -> bytes:
        report(f"downloading {header.url}")
        return _download(header)

    return cached(digest("host header", header.sha256), download).read_bytes()


def _installed_folders(header: HostHeader) -> Iterator[Path]:
    if header.python_package:
        with contextlib.suppress(ImportError, ValueError):
            # Importing it would start the host.
            package = importlib.util.find_spec(header.python_package)
            yield from (Path(folder, "include") for folder in (package and package.submodule_search_locations) or ())
    listed = (folder for name in ("CPATH", "INCLUDE") for folder in os.environ.get(name, "").split(os.pathsep))
    environments = filter(None, (sys.prefix, os.environ.get("CONDA_PREFIX")))
    for folder in (
        *map(Path, filter(None, listed)),
        *(Path(prefix, below) for prefix in environments for below in ("include", "Library/include")),
        *(Path(prefix, "include") for prefix in _SYSTEM_PREFIXES if os.name == "posix"),
    ):
        yield from (folder, folder / header.subfolder)


class _TryAgainError(Exception):
    """A failure that may pass."""


def _download(header: HostHeader) -> bytes:
    for pause in (0, *_PAUSES):
        time.sleep(pause)
        try:
            return _try_download(header)
        except _TryAgainError as problem:
            reason = str(problem)
    raise _failure(header, reason)


def _try_download(header: HostHeader) -> bytes:
    import requests

    text = b""
    try:
        with requests.get(header.url, timeout=_TIMEOUT, stream=True) as response:
            if not response.ok:
                reason = f"the server answered {response.status_code} {response.reason}"
                raise _TryAgainError(reason) if response.status_code in _PASSING_STATUSES else _failure(header, reason)
            for chunk in response.iter_content(1 << 16):
                text += chunk
                if len(text) > _LARGEST:
                    raise _failure(header, "what came is far too large to be the header")
    except requests.exceptions.SSLError:
        raise _failure(header, "TLS failed (REQUESTS_CA_BUNDLE names the certificates to trust)") from None
    except (requests.exceptions.ProxyError, ValueError):  # their text may hold the proxy's password
        raise _TryAgainError("the proxy can't be used (see HTTPS_PROXY)") from None
    except requests.Timeout:
        raise _TryAgainError(f"no answer came in {_TIMEOUT:g} s") from None
    except requests.RequestException:
        raise _TryAgainError("the connection failed") from None
    except OSError as problem:  # such as a missing file of certificates
        raise _failure(header, str(problem)) from None
    if (found := hashlib.sha256(text).hexdigest()) != header.sha256:
        raise _TryAgainError(f"what came has the SHA-256 {found}, not {header.sha256}")
    return text


def _failure(header: HostHeader, reason: str) -> BuildError:
    return BuildError(
        f"{header.name} isn't installed, and can't be downloaded from {header.url}: {reason}", _hint(header)
    )


def _hint(header: HostHeader) -> str:
    return f"name a folder that holds {header.name} with -I DIR, or run `{header.install}`"
