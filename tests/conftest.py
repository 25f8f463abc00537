import os

import pytest

from aotpack.compiler.ir import verifier

verifier.enabled = True


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Tests share one build cache for the run, and see none of the developer's settings."""
    for name in [name for name in os.environ if name.startswith("AOTPACK_") and "_TEST_" not in name]:
        del os.environ[name]
    base = tmp_path_factory.getbasetemp()
    os.environ["AOTPACK_CACHE"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")
