import numpy as np
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def copy(main, tmp_path):
    """What the function `copy` writes, given an array, a file's name or nothing as its input."""

    def copy(src, *words):
        if isinstance(src, np.ndarray):
            np.save(tmp_path / "src.npy", src)
            src = "src.npy"
        given = ["--fill", "random"] if src is None else ["--in", f"src={src}"]
        main("--function", "copy", *given, "--out", "dst=dst é.npy", *words, cwd=tmp_path)
        return np.load(tmp_path / "dst é.npy")

    return copy


def test_a_plain_run_uses_the_first_function_and_its_typical_sizes(main):
    assert main("--in", "a=8", "--in", "b=16").stdout == (
        "function: mix with T=uint8\n"
        "device: cpu\n"
        "sizes: H=12, W=34\n"
        "dst: uint8[12, 34] = 10, 10, 10, 10, ...; min 10, max 10, mean 10\n"
    )


def test_options_set_the_type_the_sizes_and_params(main):
    output = main("--type", "T=float32", "--size=H=1", "--size", "W=2", "--in=a=0", "--in=b=1e9", "--in=weight=-.5")
    assert output.stdout.endswith("dst: float32[1, 2] = -5e+08, -5e+08\n")


def test_params_keep_their_defaults_and_all_their_bits(main):
    output = main("--function", "scalars", "--in", "int=0", "--in", f"big={2**63 - 1}").stdout
    assert f"whole: int64[] = {2**63 - 129}\npart: float64[] = 0.1\n" in output
    assert "whole: int64[] = 7\n" in main("--function", "scalars", "--in", "big=0", "--in", "error=false").stdout


def test_a_size_with_no_typical_value_is_small_unless_only_outputs_have_it(main):
    assert "note: the spec has no typical N" in main("--function", "evens").stdout
    assert "add --size M=" in main("--function", "prefix", status=1).stderr
    assert "dst: int32[0] is empty" in main("--function", "prefix", "--size", "M=0").stdout


def test_help_lists_the_functions(main):
    output = main("--help").stdout
    assert "mix(a: T[H, W], b: T[H, W], weight: float32 = 0.25) -> dst: T[H, W]\n" in output
    assert "T is one of uint8, float32\n" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--fast", "'--fast' is not an option"),
        ("--size", "--size needs a value"),
        ("--size H", "--size takes NAME=VALUE, and got 'H'"),
        ("--size Q=1", "mix has no size 'Q'; it has H, W"),
        ("--size H=-1", "the size H is '-1', and must be an integer from 0 to 2^40"),
        ("--size H=1099511627777", "must be an integer from 0 to 2^40"),
        ("--size H=1 --size H=2", "--size H is given twice"),
        ("--function blur", "generated has no function 'blur'; it has mix, copy, evens, prefix, scalars"),
        ("--in dst=1", "mix has no input or param 'dst'; it has a, b, weight"),
        ("--out a=a.npy", "mix has no output 'a'; it has dst"),
        ("--out dst=dst.png", "its name must end in .npy"),
        ("--in a=1 --out dst=dst.npy", "--out needs every input, and 'b' has none: add --in b=FILE, or --fill random"),
        ("--bits 17", "--bits takes a number from 8 to 16, and got '17'"),
        ("--type T=int8", "the type T is 'int8', and must be one of uint8, float32"),
        ("--in weight=1,5", "the param 'weight' is '1,5', and must be a value of float32"),
        ("--in weight=1e39", "must be a value of float32"),
        ("--function scalars", "the param 'big' has no default: add --in big=VALUE"),
        ("--function scalars --in big=1 --in context=128", "must be a value of int8"),
        ("--function scalars --in big=1 --out whole=x.npy --out part=x.npy", "x.npy is already the file for 'whole'"),
    ],
)
def test_wrong_usage_exits_2(main, words, message):
    assert message in main(*words.split(), status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--in a=256", "'a' is uint8, which can't hold 256"),
        ("--bits 10", "--bits 10 is for uint16 pictures, and this call of mix has none"),
        ("--in a=absent.npy", "cannot read absent.npy: No such file"),
        ("--in a=.", "cannot read .: Is a directory"),
        ("--in a=text.npy", "text.npy is not a .npy file"),
        ("--in a=cut.npy", "cut.npy is truncated: 5 bytes are too few for uint8[2, 3]"),
        ("--in a=records.npy", "holds records instead of numbers"),
        ("--in a=complex.npy", "complex.npy holds the type '<c8'"),
        ("--in a=line.npy", "line.npy holds uint8[6], and 'a' must have the shape [H, W]"),
        ("--in a=double.npy", "double.npy holds float64, and 'a' must be uint8 or float32"),
        ("--in a=good.npy --type T=float32", "good.npy holds uint8, and 'a' must be float32"),
        ("--in a=good.npy --size H=3", "--size H=3 disagrees with good.npy, which holds uint8[2, 3]"),
        ("--in a=good.npy --in b=tall.npy", "'b' has the shape [3, 2], and its axis 0 must be 2 (H, as in 'a')"),
        ("--size H=1099511627776 --size W=1099511627776", "'a' is too large with H=1099511627776"),
        ("--size H=1099511627776 --size W=1000000", "cannot allocate"),
        ("--fill random --out dst=absent/dst.npy", "cannot write absent/dst.npy: No such file"),
        ("--in a=1 --in b=2 --out dst=folder.npy", "cannot write folder.npy"),
    ],
)
def test_a_bad_input_exits_1_and_leaves_nothing_behind(main, tmp_path, words, message):
    good = np.zeros((2, 3), np.uint8)
    arrays = {"good": good, "tall": good.T, "line": good.ravel(), "double": good.astype(float)}
    for name, array in (arrays | {"complex": good.astype("c8"), "records": good.astype("u1,u1")}).items():
        np.save(tmp_path / name, array)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-1])
    (tmp_path / "text.npy").write_text("1, 2, 3\n4, 5, 6\n")
    (tmp_path / "folder.npy").mkdir()
    before = set(tmp_path.iterdir())
    assert message in main(*words.split(), status=1, cwd=tmp_path).stderr
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("dtype", ["?", "i1", "<u2", ">u2", ">i4", "<u8", ">f2", "<f4", ">f4", ">f8"])
def test_npy_files_of_each_version_and_order_pick_their_variant(copy, tmp_path, dtype):
    src = (np.arange(24).reshape(2, 3, 4) * 5 % 7).astype(dtype)
    for version, order in ((1, "C"), (2, "F"), (3, "F")):
        with (tmp_path / "given.npy").open("wb") as file:
            np.lib.format.write_array(file, np.asarray(src, order=order), (version, 0))
        dst = copy("given.npy")
        assert dst.dtype == src.dtype.newbyteorder("=")
        np.testing.assert_array_equal(dst, src)


def test_bfloat16_travels_as_bits_and_float32_rounds_to_it(copy):
    bits = np.array([[[0x3F80, 0xC2F7, 0x0001]]], np.uint16)
    np.testing.assert_array_equal(copy(bits.view("V2")), bits)
    np.testing.assert_array_equal(copy(bits, "--type", "T=bfloat16"), bits)
    ties_and_ends = np.array([[[0x3F808000, 0x3F818000, 0x3F808001, 0x7F7FFFFF, 0x80008001, 0xFF800000]]], np.uint32)
    rounded = copy(ties_and_ends.view(np.float32), "--type", "T=bfloat16")
    assert list(rounded.ravel()) == [0x3F80, 0x3F82, 0x3F81, 0x7F80, 0x8001, 0xFF80]


@pytest.mark.parametrize("value", ["0.1", "65519", "-3e-8", "2.98e-8", "6.1e-5", "2049", "-inf", "nan"])
def test_a_float16_value_rounds_as_numpy_does(copy, value):
    np.testing.assert_array_equal(copy(value, "--type", "T=float16").ravel()[0], np.float16(float(value)))


def test_the_seeded_fill_suits_each_type(copy):
    def fill(dtype):
        return copy(None, "--type", f"T={dtype}", "--size", "A=50", "--size", "B=50", "--size", "C=40")

    for dtype in ("float16", "float32", "float64"):
        values = fill(dtype).astype(float)
        assert -1 <= values.min() < -0.99 and 0.99 < values.max() < 1
        assert values.std() == pytest.approx(3**-0.5, rel=0.02)
    assert len(np.unique(fill("int8"))) == 256
    assert set(fill("bool").view(np.uint8).ravel()) == {0, 1}
    indices = fill("int32")
    assert (abs(indices) <= 1024).mean() > 0.95 and 0.05 < (indices < 0).mean() < 0.5 and indices.max() > 2**16
    np.testing.assert_array_equal(fill("int32"), indices)


def test_the_summary_counts_nan_apart(main, tmp_path):
    np.save(tmp_path / "src.npy", np.array([[[np.nan, 1.5, -2, 6e-8, 6.5]]], np.float16))
    output = main("--function", "copy", "--in", "src=src.npy", cwd=tmp_path).stdout
    assert "dst: float16[1, 1, 5] = nan, 1.5, -2, 5.96046e-08, ...; min -2, max 6.5, mean 1.5; 1 NaN\n" in output


def test_sim_with_a_card_lists_the_targets_to_choose_from(main):
    message = main("--device", "sim:RX 6700 XT", status=1).stderr
    assert (
        "'RX 6700 XT' is not the name of an AMD target\n  after sim:, put one that this build has: gfx1031" in message
    )
