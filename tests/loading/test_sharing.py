"""Other libraries' arrays, through DLPack and the buffer protocol. NumPy is the independent producer and consumer."""

import array
import ctypes
import gc
import inspect
import pydoc
import threading
import weakref

import numpy as np
import pytest

from aotpack import DeviceFaultError, NoDeviceError, OutOfMemoryError, load
from aotpack.building.pipeline import build
from aotpack.errors import ArgumentError, DeviceError
from aotpack.toolchains.host import this_os
from tests.runtime.stand_in import calls
from tests.sim.hip import TO_DEVICE, Hip

SRC = np.arange(6 * 7, dtype=np.float32).reshape(6, 7)


class Foreign:
    """Offers DLPack and nothing else."""

    def __init__(self, array, before=lambda stream: None):
        self.array, self.before = array, before

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream=None, **options):
        self.before(stream)
        return self.array.__dlpack__(stream=stream, **options)


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("wrap", [Foreign, OldForeign, memoryview])
@pytest.mark.parametrize("key", [np.s_[...], np.s_[::-2, 1::3], np.s_[:0]])
def test_host_arrays_of_any_kind_are_read_and_written_in_place(library, wrap, key):
    got, want = np.zeros((7, 6), np.float32).T, np.zeros_like(SRC)
    out = wrap(got[key])
    assert library.scale(wrap(SRC[key]), out=out) is out
    want[key] = SRC[key] * 2
    np.testing.assert_array_equal(got, want)


def test_pythons_own_buffers_are_arrays(library):
    assert library.bounds(b"\x07\x02\x09") == (2, 9)
    assert library.copy(b"abc", out=bytearray(3)) == b"abc"
    total = library.plus(array.array("i", [1, 2]), (ctypes.c_int32 * 2)(10, 20), out=array.array("i", [0, 0]))
    assert list(total) == [11, 22]


def test_what_cannot_be_shared_is_named(library):
    def refuse(stream):
        raise BufferError("it needs a gradient")

    elsewhere = Foreign(SRC)
    elsewhere.__dlpack_device__ = lambda: (2, 1)
    for call, message in [
        (lambda: library.copy(b"abc", out=b"xyz"), "'dst' must be writable"),
        (lambda: library.scale(SRC, out=Foreign(np.broadcast_to(SRC, SRC.shape))), "'dst' must be writable"),
        (lambda: library.scale(Foreign(SRC, refuse)), "'src' can't be shared through DLPack: it needs a gradient"),
        (lambda: library.scale(Foreign(SRC.astype(complex))), "'src' has a dtype .* code 5, 128 bits"),
        (lambda: library.scale(elsewhere), "'src' is on cuda:1, and the package is open on"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()


def test_a_borrowed_array_is_let_go_after_the_call(library):
    src = SRC.copy()
    alive = weakref.ref(src)
    library.scale(Foreign(src))
    del src
    assert alive() is None


def test_bfloat16_is_told_from_uint16(library):
    bits = library.empty((2,), "bfloat16")
    library.copy([1.0, -2.5], out=bits)
    assert np.asarray(library.widen(Foreign(bits), out=np.zeros(2, np.float32))).tolist() == [1.0, -2.5]
    with pytest.raises(ArgumentError, match="'src' is bfloat16, and must be uint16"):
        library.copy(Foreign(bits), T="uint16")


def test_a_device_array_is_lent_in_place_and_outlives_close(specs):
    with load(specs["scale"], "cpu") as library:
        resident = library.upload(SRC)
        shared = np.from_dlpack(resident[1:, ::2])
        library.scale(SRC, out=resident)
    del library, resident
    gc.collect()
    np.testing.assert_array_equal(shared, SRC[1:, ::2] * 2)


@pytest.fixture(scope="module")
def package(specs, tmp_path_factory):
    out = tmp_path_factory.mktemp("package")
    return build(specs["scale"], out, gfx="gfx1031", os=this_os(), compiler="embedded", sim=True)


@pytest.fixture
def hip(package, tmp_path, monkeypatch):
    """A runtime that the package shares with the test, and that does its work late."""
    path = tmp_path / "runtime"
    path.write_bytes(next(package.folder.glob("*_sim.*")).read_bytes())
    for name, value in {"HIP_LIBRARY": path, "SIM_DEFER": 1, "SIM_TRACE": 1}.items():
        monkeypatch.setenv(f"AOTPACK_{name}", str(value))
    return Hip(path, {})


def test_gpu_tensors_are_used_with_no_copy_and_results_stay_there(package, hip, capfd):
    with load(package, "hip") as other, load(package, "hip") as library:
        src, dst = Foreign(other.upload(SRC)[1:, 2:]), other.empty((5, 5), "float32")
        library.upload(SRC[:1, :1])  # the first wait takes memory for the serial number that ends each one
        capfd.readouterr()
        library.scale(src, out=Foreign(dst))
        made = calls(capfd.readouterr().err)
        assert {name: made[name] for name in made if "Memcpy" in name or "Malloc" in name} == {"hipMemcpyAsync": 1}
        np.testing.assert_array_equal(dst.download(), SRC[1:, 2:] * 2)
        np.testing.assert_array_equal(other.scale(Foreign(library.scale(src))).download(), SRC[1:, 2:] * 4)


@pytest.mark.parametrize(("strides", "offset"), [((1, 6), 0), ((14, -2), 12), ((1, 0), 0)])
def test_gpu_tensors_may_have_any_layout(package, hip, strides, offset):
    numbers = np.arange(100, dtype=np.float32)
    src = np.ndarray((6, 7), np.float32, numbers, offset * 4, [stride * 4 for stride in strides])
    with load(package, "hip") as library:
        dst = library.empty((7, 6), "float32")
        library.scale(Foreign(library.upload(numbers).view((6, 7), strides, offset)), out=dst.view((6, 7), (1, 6)))
        np.testing.assert_array_equal(dst.download().T, src * 2)


@pytest.mark.parametrize("on_stream", [False, True])
def test_the_producers_queued_work_comes_first(package, hip, on_stream):
    stream = hip.get("hipStreamCreateWithFlags", 1) if on_stream else None
    pinned = hip.get("hipHostMalloc", SRC.nbytes, 0)
    ctypes.memmove(pinned, SRC.ctypes.data, SRC.nbytes)
    with load(package, "hip:0", stream=stream) as library:
        src = library.empty(SRC.shape, "float32")

        def fill(consumer):
            assert consumer == (stream or 0)
            hip.call("hipMemcpyAsync", src.memory.address, pinned, SRC.nbytes, TO_DEVICE, consumer)

        np.testing.assert_array_equal(library.scale(Foreign(src, fill)).download(), SRC * 2)


def test_work_on_a_stream_is_awaited_only_for_a_consumer_on_another(package, hip, capfd):
    stream = hip.get("hipStreamCreateWithFlags", 1)
    with load(package, "hip:0", stream=stream) as library:
        src, dst = library.upload(SRC), library.empty(SRC.shape, "float32")
        for consumer, waits in ((stream, 0), (-1, 0), (None, 1)):
            capfd.readouterr()
            library.scale(src, out=dst).__dlpack__(stream=consumer)
            assert calls(capfd.readouterr().err)["hipStreamSynchronize"] == waits
    with pytest.raises(ArgumentError, match="must be its handle"):
        load(package, "hip:0", stream="main")


@pytest.mark.parametrize(
    ("setting", "value", "kind"),
    [
        ("DEVICES", "none", NoDeviceError),
        ("FAIL", "hipMalloc:1:2", OutOfMemoryError),
        ("FAIL", "hipStreamSynchronize:1:702", DeviceFaultError),
    ],
)
def test_each_kind_of_failure_has_its_type(package, monkeypatch, setting, value, kind):
    monkeypatch.setenv(f"AOTPACK_SIM_{setting}", value)
    with pytest.raises(DeviceError) as failure:
        load(package, "sim").scale(SRC)
    assert type(failure.value) is kind


def test_other_threads_run_during_a_call(package):
    library, src = load(package, "cpu"), np.ones((4000, 4000), np.float32)

    def sees_a_call_half_done():
        dst, seen = np.zeros_like(src), False
        worker = threading.Thread(target=library.scale, args=(src,), kwargs={"out": dst})
        worker.start()
        while worker.is_alive():
            seen |= dst[::3999, 0].tolist() == [2, 0]
        return seen

    assert any(sees_a_call_half_done() for _ in range(50))


def test_functions_have_signatures_and_docstrings(library):
    assert str(inspect.signature(library.scale)) == "(src, gain=2.0, shift=0, *, dst=None, out=None)"
    assert str(inspect.signature(library.ramp)) == "(*, H=2, W=None, T=None, dst=None, out=None)"
    assert inspect.getdoc(library.copy) == (
        "copy(src) -> dst\n\nInputs:\n    src: T[N]\n\nOutputs:\n    dst: T[N]\n\n"
        "Types:\n    T: uint8 or uint16 or bfloat16 or float32"
    )
    assert "gain: float32 = 2.0" in pydoc.render_doc(library.scale)
    assert "bounds(src) -> low, high" in pydoc.render_doc(library)


def test_a_signature_is_valid_python_whatever_the_spec(write_specs):
    text = "params: {lambda: 0.5, out: {dtype: int8}}\ncompute: y[] = lambda + out"
    assert str(inspect.signature(load(write_specs(odd=text), "cpu").odd)) == "(lambda_=0.5, *, out, y=None)"
