"""`aotpack doctor`: looks over this machine, and says how to mend what's wrong."""

import contextlib
from collections.abc import Iterator

from aotpack.commands.doctor import compilers, gpus, settings
from aotpack.commands.doctor.finding import Finding


def examine() -> Iterator[tuple[str, Iterator[Finding]]]:
    """Headings and their findings. Read them in order, since each check runs only when it's reached."""
    yield "settings", settings.check_variables()
    with contextlib.ExitStack() as cleanup:
        yield "cache", settings.check_cache(cleanup)
        yield "device compilers", compilers.check_device_compilers()
        yield "host compilers", compilers.check_host_compilers()
        yield "runtimes and GPUs", gpus.check_gpus()
