"""The numbers that we share with a driver, against AMD's own header (Debian's HIP 5, or a later one on CPATH)."""

import re

from aotpack.system.resources import data_folder
from tests.support.tools import run, tool


def holds_in_amds_header(conditions, folder):
    lines = ["#include <hip/hip_runtime_api.h>", *(f"static_assert({condition});" for condition in conditions)]
    (folder / "check.cpp").write_text("\n".join(lines))
    run(tool("g++"), "-std=c++17", "-D__HIP_PLATFORM_AMD__", "-w", "-fsyntax-only", folder / "check.cpp")


def test_properties_are_read_where_hip_writes_them(tmp_path):
    source = (data_folder("runtime") / "programs/properties.cpp").read_text()
    fields = re.findall(r"take\(properties\.(\w+), (\d+), (\d+)\)", source)
    assert len(fields) > 20
    places = (f"{name}) == (HIP_VERSION_MAJOR < 6 ? {old} : {new})" for name, old, new in fields)
    holds_in_amds_header([f"offsetof(hipDeviceProp_t, {place}" for place in places], tmp_path)


def test_a_drivers_status_has_its_hip_name(tmp_path):
    table = (data_folder("backends") / "include/aotpack/host/errors.inc").read_text()
    errors = {name: number for number, name in re.findall(r"^AOTPACK_ERROR\((\d+), (\w+)", table, re.MULTILINE)}
    del errors["hipErrorNotPermitted"]  # only CUDA gives it
    holds_in_amds_header([f"{name} == {number}" for name, number in errors.items()], tmp_path)
