from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import devices


@dataclass(frozen=True)
class Gpu:
    library: object
    wave_size: int

    def run(self, name, grid, block, *arguments, cooperative=False):
        kernel = getattr(self.library, name)
        (kernel.cooperative if cooperative else kernel)[grid, block](*arguments)


def pytest_generate_tests(metafunc):
    if "gpu" in metafunc.fixturenames:
        sims = getattr(metafunc.module, "SIMS", devices.SIMS)
        metafunc.parametrize("gpu", [*sims, devices.GPU], indirect=True, scope="module")


@pytest.fixture(scope="module")
def gpu(request):
    """The kernels of the files that are named for the test module."""
    module = Path(request.module.__file__)
    sources = sorted(module.parent.glob(module.stem.removeprefix("test_") + ".[ch][ui]*"))
    with devices.load(sources, request.param) as library:
        yield Gpu(library, 64 if "gfx9" in library.device() else 32)
