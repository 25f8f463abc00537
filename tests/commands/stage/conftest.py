import pytest

from tests.commands.stage.windows_binaries import dll


@pytest.fixture(autouse=True)
def no_installed_sdk(monkeypatch):
    for name in ("HIP_PATH", "ROCM_PATH", "ROCM_KPACK_PATH", "PROGRAMFILES", "VCToolsRedistDir"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def leaf(tmp_path_factory):
    """Exports f, and imports nothing."""
    return dll(tmp_path_factory.mktemp("leaf") / "leaf.dll")


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    """Imports f from Leaf.DLL."""
    return dll(tmp_path_factory.mktemp("plugin") / "plugin.dll", ["g"], [("Leaf.DLL", "f")])
