import base64
import csv
import hashlib
import io
import sys
import zipfile
from dataclasses import replace
from importlib.metadata import distributions

import pytest
from packaging.utils import parse_wheel_filename

from aotpack.errors import Error
from aotpack.plugins.wheel import Wheel, write_wheel
from tests.support.tools import run

PLUGIN = "host/plugins/my_blur.so"
WHEEL = Wheel("host-My__Blur_", "linux", {PLUGIN: b"first"}, ["host>=74"], "Blurs,\nsoftly.", "# Blur \u2248\n")


@pytest.mark.parametrize(("os", "tag"), [("windows", "win_amd64"), ("linux", "manylinux_2_17_x86_64")])
def test_the_name_is_normal_and_the_record_is_true(os, tag):
    wheel = replace(WHEEL, os=os, version="v1.2-RC1")
    name, data = write_wheel(wheel)
    assert name == f"host_my_blur-1.2rc1-py3-none-{tag}.whl"
    assert write_wheel(wheel) == (name, data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    *rows, last = csv.reader(archive.read("host_my_blur-1.2rc1.dist-info/RECORD").decode().splitlines())
    assert [row[0] for row in [*rows, last]] == archive.namelist()
    for path, checksum, size in rows:
        content = archive.read(path)
        assert base64.urlsafe_b64decode(checksum.removeprefix("sha256=") + "=") == hashlib.sha256(content).digest()
        assert int(size) == len(content)


@pytest.mark.slow
def test_pip_installs_a_rebuilt_wheel_over_the_last_and_uninstalls_it(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv", "--disable-pip-version-check"]
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    for content in (b"first", b"second"):
        name, data = write_wheel(replace(WHEEL, files={PLUGIN: content}))
        (tmp_path / name).write_bytes(data)
        run(*pip, "install", "--no-index", "--no-deps", tmp_path / name)
        assert (site / PLUGIN).read_bytes() == content
    (installed,) = distributions(path=[str(site)])
    assert (installed.name, installed.version) == ("host-my-blur", str(parse_wheel_filename(name)[1]))
    assert (installed.requires, installed.metadata["Summary"]) == (["host>=74"], "Blurs, softly.")
    assert "# Blur \u2248" in installed.metadata["Description"]
    run(*pip, "uninstall", "--yes", "host-my-blur")
    assert not (site / PLUGIN).exists()


def test_a_version_that_pip_would_refuse_is_refused():
    with pytest.raises(Error, match="'latest' is not a version"):
        write_wheel(replace(WHEEL, version="latest"))
