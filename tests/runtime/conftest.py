from pathlib import Path

import pytest

import aotpack
from aotpack.compiler.codegen.prelude import prelude
from aotpack.interface import manifest
from aotpack.interface.dtypes import DType
from aotpack.interface.signature import Param, Signature, Size, TensorArgument, Variant
from tests.runtime.client import Library
from tests.runtime.stand_in import install
from tests.sim.hip import Hip
from tests.support.tools import run

SPECS = {
    "mix": """
        types: {T: [uint8, float32]}
        inputs: {a: "T[H, W]", b: "T[H, W]"}
        params: {weight: 0.25}
        compute: dst[y, x] = a[y, x] + weight * (b[y, x] - a[y, x])
        outputs: {dst: "T[H, W]"}
        sizes: {H: 12, W: 34}
    """,
    "copy": """
        types: {T: [float32, bool, int8, uint16, int32, uint64, float16, bfloat16, float64]}
        inputs: {src: "T[A, B, C]"}
        compute: dst[i, j, k] = src[i, j, k]
        outputs: {dst: "T[A, B, C]"}
    """,
    "evens": """
        inputs: {src: "int32[N]"}
        compute: dst[i] = src[2 * i + 1]
        outputs: {dst: "int32[(N - 3) // 2 + 1]"}
    """,
    "prefix": """
        inputs: {src: "int32[N]"}
        compute: dst[i] = src[i] where i in M
        outputs: {dst: "int32[M]"}
        sizes: {N: 10}
    """,
    "scalars": """
        inputs: {int: "int64[]"}
        params:
          error: {dtype: bool, default: true}
          context: {dtype: int8, default: -128}
          big: {dtype: int64}
          fine: {dtype: float64, default: 0.1}
        compute: |
          whole[] = int[] + big + context if error else 7
          part[] = fine
        outputs: {whole: "int64[]", part: "float64[]"}
    """,
}

_F32, _I32 = DType.FLOAT32, DType.INT32
BY_HAND = (
    Signature(
        "sum_rows",
        (Size("R", 40, 5), Size("C", 30, 16000)),
        (TensorArgument("a", ("R", "C")),),
        (Param("fault", _I32, 0),),
        (TensorArgument("s", ("R",)),),
        (Variant("fn_sum_rows", (), (_F32,), (_F32,), (_F32,)),),
    ),
    Signature(
        "compare",
        (Size("N", None, 9),),
        (TensorArgument("a", ("N",)), TensorArgument("b", ("N",))),
        (Param("gap_error", _F32, 0.0), Param("rounded_error", _I32, 0), Param("exact_error", _I32, 0)),
        tuple(TensorArgument(name, ("N",)) for name in ("gap", "rounded", "exact")),
        (Variant("fn_compare", (), (_F32, _F32), (_F32, _I32, DType.INT64), (_F32, _F32, None)),),
    ),
    Signature(
        "look_up",
        (Size("M", None, 9), Size("N", None, 9)),
        (TensorArgument("table", ("M",)), TensorArgument("at", ("N",))),
        (Param("spare_alarms", _I32, 0),),
        (TensorArgument("found", ("N",)),),
        (Variant("fn_look_up", (), (_F32, _I32), (_F32,), (None,)),),
    ),
)


@pytest.fixture(scope="session")
def by_hand_source(tmp_path_factory):
    code = Path(__file__).with_name("by_hand.h").read_text(encoding="utf-8")
    source = tmp_path_factory.mktemp("source") / "by hand.cpp"
    include = '#ifdef AOTPACK_HOST\n#include "runtime/call.h"\n#endif'
    source.write_text("\n".join([manifest.comment_block(BY_HAND), include, prelude(code), code]), encoding="utf-8")
    return source


@pytest.fixture(scope="session")
def spec_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("specs")
    for name, text in SPECS.items():
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
    return {name: folder / f"{name}.yaml" for name in SPECS}


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    def build(inputs, name, gfx="gfx1031", os="linux", sim=True, **options):
        out = tmp_path_factory.mktemp("package é") / "out"
        return aotpack.build(inputs, out, name=name, gfx=gfx, os=os, compiler="embedded", sim=sim, **options)

    return build


@pytest.fixture(scope="session")
def generated(build, spec_files):
    """The functions of SPECS."""
    return build(list(spec_files.values()), "generated")


@pytest.fixture(scope="session")
def by_hand(build, by_hand_source):
    """The functions of by_hand.h."""
    return build(by_hand_source, "by_hand", gfx="gfx90a:xnack-,gfx1031,gfx1036,gfx1100")


@pytest.fixture
def machine(by_hand, tmp_path, monkeypatch):
    """Makes the stand-in the HIP runtime, doing its work as late as it may and tracing each call."""

    def machine(**settings):
        path = install(by_hand, tmp_path / "runtime.so")
        monkeypatch.setenv("AOTPACK_HIP_LIBRARY", str(path))
        for name, value in {"DEVICES": "gfx1031", "DEFER": 1, "TRACE": 1, **settings}.items():
            monkeypatch.setenv(f"AOTPACK_SIM_{name}", str(value))
        return Hip(path, {})

    return machine


@pytest.fixture
def main(generated):
    return lambda *words, **options: run(generated.exe, *words, env={"AOTPACK_DEVICE": "cpu"}, **options)


@pytest.fixture(params=["cpu", "sim"])
def device(request):
    return request.param


@pytest.fixture
def context(generated, device):
    with Library(generated).open(device) as context:
        yield context
