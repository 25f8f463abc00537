"""The real VapourSynth loads an installed wheel, and runs its filters on sim."""

from pathlib import Path

import pytest

import aotpack
from tests.docs.pages import block
from tests.plugins.vapoursynth_tools import HEADERS, install, run_script

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SPECS = [*sorted((Path(__file__).parent / "specs").glob("*.yaml")), ROOT / "examples" / "gallery" / "median.yaml"]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Runs a script, in which the plugin is `core.ours`. sim does its work late, which shows a missing wait."""
    folder = tmp_path_factory.mktemp("vapoursynth")
    for name in ("ghost", "level"):
        (folder / f"{name}.yaml").write_text(block("docs/plugins.md", f"name: {name}"))
    specs = [*SPECS, *sorted(folder.glob("*.yaml"))]
    options = {"os": "linux", "gfx": "gfx1031", "compiler": "embedded", "include_dirs": [HEADERS], "sim": True}
    out = aotpack.build(
        specs, folder / "out", name="ours", plugin="vapoursynth", plugin_version="1.2", **options
    ).folder
    python = install(out.glob("*.whl"), folder / "python")
    settings = {"AOTPACK_HIP_LIBRARY": out / "libours_sim.so", "AOTPACK_SIM_DEFER": 1}

    def check(script, *arguments, status=0, **env):
        return run_script(script, *arguments, python=python, env=settings | env, status=status)

    return check


@pytest.mark.parametrize("depth", ["8", "10", "16", "S"])
def test_filters_equal_vapoursynths_own(check, depth):
    def script(t, depth):
        ours, taps = t.core.ours, [1, 2, 3, 0, 5, -1, 2, 4, 1]
        shapes = [("YUV420P", 134, 70), ("YUV422P", 38, 21), ("YUV444P", 67, 33), ("GRAY", 131, 5)]
        for family, width, height in shapes:
            clip = t.noise(family + depth, width, height, length=12)
            t.assert_frames(ours.maximum(clip), clip.std.Maximum())
            t.assert_frames(ours.median(clip), clip.std.Median())
            expected = clip.std.Convolution(taps, divisor=15)
            t.assert_frames(ours.convolution(clip, taps, divisor=15), expected, 1e-6 if depth == "S" else 1)

    check(script, depth)


def test_half_clips_work_and_so_does_the_cpu(check):
    def script(t):
        clip = t.noise("YUV420PH")
        expected = t.from_arrays("YUV420PS", t.arrays(clip)).std.Maximum()
        for device in ("auto", "hip:0", "sim", "cpu"):
            result = t.core.ours.maximum(clip, device=device)
            assert result.format == clip.format
            t.assert_frames(result, t.arrays(expected))

    check(script)


def test_the_plugin_has_the_packages_name_and_version_and_its_filters_arguments(check):
    def script(t):
        ours = t.core.ours
        print(ours.identifier, *ours.version, ours.gain.signature, ours.spread.signature, ours.trail.signature)

    assert check(script).stdout.split() == [
        "aotpack.ours",
        "1",
        "2",
        "src:vnode;factor:float[]:opt;offset:int[]:opt;planes:int[]:opt:empty;device:data:opt;",
        "clip:vnode;format:int:opt;device:data:opt;",
        "src:vnode;pair:vnode;radius:int:opt;planes:int[]:opt:empty;device:data:opt;",
    ]


def test_planes_that_are_not_chosen_pass_through_and_each_may_have_its_own_params(check):
    def script(t):
        clip = t.noise("YUV420P16")
        for planes in (0, [2, 1], [0, 2]):
            t.assert_frames(t.core.ours.maximum(clip, planes=planes), clip.std.Maximum(planes=planes))
        t.assert_frames(t.core.ours.maximum(clip, planes=[]), clip)
        expected = [[y * 0 + 7, u, v] for y, u, v in t.arrays(clip)]
        t.assert_frames(t.core.ours.gain(clip, factor=[0, 1], offset=[7, 0]), expected)

    check(script)


def test_no_result_passes_its_formats_peak(check):
    def script(t):
        for bits in (9, 10, 12, 16):
            clip = t.noise(f"YUV420P{bits}", width=150)
            expected = [[t.np.minimum(4 * plane, 2**bits - 1) for plane in frame] for frame in t.arrays(clip)]
            t.assert_frames(t.core.ours.gain(clip), expected)

    check(script)


def test_a_frame_may_be_larger_than_a_calls_pinned_memory(check):
    def script(t):
        clip = t.core.std.BlankClip(format=t.vs.YUV444P10, width=4096, height=1500, length=1, color=[1, 20, 300])
        planes = map(t.np.asarray, t.core.ours.gain(clip).get_frame(0))
        assert [(plane.min(), plane.max()) for plane in planes] == [(4, 4), (80, 80), (1023, 1023)]

    check(script)


def test_a_spec_reads_the_peak_and_gives_frame_properties(check):
    def script(t):
        for name, peak, neutral in (("YUV420P10", 1023, 512), ("YUV444P16", 65535, 32768), ("RGBH", 1, 0)):
            clip = t.noise(name)
            measured = t.core.ours.facts(clip, planes=[0, 2])
            t.assert_frames(measured, clip)
            expected = {"Peak": [peak] * 2, "middles": [neutral] * 2, "places": [0, 1, 2, 1]}
            properties = dict(t.core.ours.facts(measured, planes=[0, 2]).get_frame(1).props)
            assert properties == {**clip.get_frame(1).props, **expected}, properties

    check(script)


def test_a_spec_reads_the_levels_the_matrix_and_where_chroma_sits(check):
    def script(t):
        def found(key, name, planes=(0, 1), blue=None, **tags):
            return t.core.ours.levels(t.noise(name, 40, 24, **tags), planes=planes, blue=blue).get_frame(0).props[key]

        assert found("levels", "YUV420P8") == found("levels", "YUV420P8", _Range=0) == [16, 235, 224, 16, 240, 224]
        assert found("levels", "YUV444P10", _ColorRange=1) == [64, 940, 896, 64, 960, 896]
        assert found("levels", "YUV444P10", _ColorRange=0) == [0, 1023, 1023, 0.5, 1023.5, 1023]
        assert found("levels", "YUV444PS", _Range=0) == [0, 1, 1, -0.5, 0.5, 1]
        assert found("levels", "RGB24") == [0, 255, 255] * 2
        assert found("levels", "RGB48", _Range=0)[3:5] == [4096, 60160]

        assert found("shares", "GRAY8", 0) == found("shares", "YUV420P8", 0, _Matrix=2) == [-1, -1]
        assert found("shares", "RGB24", 0, _Matrix=0) == [-1, -1]
        t.np.testing.assert_allclose(found("shares", "YUV420P8", 0, _Matrix=5), [0.299, 0.114])
        t.np.testing.assert_allclose(found("shares", "YUV420P8", 0, 0.5, _Matrix=9), [0.2627, 0.5])
        t.assert_refused("_Matrix is 8, which kr and kb can't describe", found, "shares", "YUV444P8", _Matrix=8)

        assert found("siting", "YUV420P8") == [0, 0, -0.25, 0]
        assert found("siting", "YUV410P8", _ChromaLocation=4) == [0, 0, -0.375, 0.375]
        assert found("siting", "YUV422P8", _ChromaLocation=3) == found("siting", "YUV444P8") == [0] * 4
        t.assert_refused("_ChromaLocation is 6, and must be from 0", found, "siting", "YUV420P8", _ChromaLocation=6)

    check(script)


def test_a_param_is_its_argument_or_else_each_frames_property_or_else_its_default(check):
    def script(t):
        plain = t.core.std.BlankClip(format=t.vs.YUV444P8, width=8, height=4, length=1, color=[10, 20, 30])
        lifts = t.core.std.Splice([plain.std.SetFrameProps(Lift=lift) for lift in (1, 2.0, -3, 4)])
        tags = [{}, {"Gain": 2}, {"Gain": [0.5, 3.0]}, {"_ColorRange": 0, "Lift": 50}]
        clip = t.core.std.Splice([plain.std.SetFrameProps(Other=1, **each) for each in tags])

        def found(*clips, **arguments):
            return [[plane[0, 0] for plane in frame] for frame in t.arrays(t.core.ours.tagged(*clips, **arguments))]

        assert found(clip, lifts) == [[11, 21, 31], [22, 42, 62], [2, 57, 87], [114, 124, 134]]
        assert found(clip, plain, gain=4, lift=0, full=0) == [[40, 80, 120]] * 4
        for message, said in (
            ("the frame has no Lift, and 'lift' has no default", {}),
            ("the frame's Gain is 5, and 'gain' must be from 0 to 4", {"Gain": 5}),
            ("the frame's Gain is nan", {"Gain": float("nan")}),
            ("the frame's Gain is no number", {"Gain": "2"}),
            ("the frame's Lift is 0.5, and 'lift' must be an integer from -32768 to 32767", {"Lift": 0.5}),
            ("the frame's Lift is 40000", {"Lift": 40000}),
        ):
            bad = plain.std.SetFrameProps(Other=1, **said)
            result = t.core.ours.tagged(bad + plain, bad + lifts[0])
            t.assert_refused(f"tagged: {message}", result.get_frame, 0)
            assert result.get_frame(1)[0][0, 0] == 11

    check(script)


def test_a_spec_sets_and_drops_the_results_properties(check):
    def script(t):
        clip = t.noise("YUV420P8", Gain=0.5, Lift=0, _Primaries=1, _Transfer=1, _Range=1, Kept="yes")
        found = dict(t.core.ours.tagged(clip, clip).get_frame(0).props)
        expected = {"_Transfer": 8, "Scale": 2.0, "Used": 0.5, "_Matrix": 6, "_Range": 0, "Kept": "yes"}
        assert {key: found[key] for key in expected} == expected and not {"_Primaries", "Gain"} & set(found)
        assert [type(found[key]) for key in ("Scale", "_Transfer", "_Matrix")] == [float, int, int]

    check(script)


def test_gray_made_from_rgb_keeps_its_range(check):
    def script(t):
        dark = t.core.std.BlankClip(format=t.vs.RGB24, width=32, height=16, color=[20, 20, 20])
        for clip in (dark, dark.std.SetFrameProps(_Range=1, _Matrix=0), dark.std.SetFrameProps(_Range=0)):
            back = t.core.ours.luma(clip).resize.Point(format=t.vs.RGB24, matrix_in_s="709", range_s="full")
            t.assert_frames(back[0], clip.resize.Point(range_s="full")[0])

    check(script)


def test_a_picture_keeps_its_shape_on_the_screen(check):
    def script(t):
        def ratio(clip):
            return tuple(clip.get_frame(0).props.get(key) for key in ("_SARNum", "_SARDen"))

        ours, dvd = t.core.ours, t.noise("YUV420P8", 72, 48, _SARNum=32, _SARDen=27, _ChromaLocation=0)
        for size in ((128, 72), (36, 24), (50, 94)):
            assert ratio(ours.nearest(dvd, *size)) == ratio(dvd.resize.Point(*size))
        assert ratio(ours.maximum(dvd)) == (32, 27)
        assert ratio(ours.turn(dvd)) == (27, 32) and ours.turn(dvd).get_frame(0).props["_ChromaLocation"] == 3
        assert ratio(ours.nearest(t.noise("GRAY8"), 8, 8)) == (None, None)
        assert ratio(ours.nearest(dvd.std.SetFrameProps(_SARNum=0), 8, 8)) == (0, 27)
        assert ratio(ours.nearest(dvd.std.SetFrameProps(_SARNum=2**63 - 1), 10, 14)) == (0, 1)

    check(script)


def test_several_clips_make_one_and_the_shorter_repeats_its_end(check):
    def script(t):
        a, b = t.noise("YUV420P8", length=4, Source="a", _SARNum=4), t.noise("YUV420P8", length=2, seed=1, Source="b")
        pairs = zip(t.arrays(a), [t.arrays(b)[n] for n in (0, 1, 1, 1)], strict=True)
        expected = [[abs(x - y) for x, y in zip(*pair, strict=True)] for pair in pairs]
        result = t.core.ours.difference(a, b=b)
        t.assert_frames(result, expected)
        assert dict(result.get_frame(3).props) == {**a.get_frame(3).props, "total": [p.sum() for p in expected[3]]}

        grey = b.std.ShufflePlanes(0, t.vs.GRAY)
        found = t.arrays(t.core.ours.difference(a, grey, planes=0))
        t.np.testing.assert_array_equal(found[0][0], expected[0][0])

    check(script)


def test_a_window_holds_the_neighbouring_frames_in_order(check):
    def script(t):
        clip, pair = t.noise("YUV420P8", length=6), t.noise("YUV420P8", length=6, seed=1)
        frames, pairs = t.arrays(clip), t.arrays(pair)

        def plane(n, p, radius):
            near = t.np.clip(range(n - radius, n + radius + 1), 0, 5)
            weighted = sum((place + 1) * frames[m][p] for place, m in enumerate(near))
            return weighted + pairs[max(n - 1, 0)][p] - 2 * pairs[n][p] + 510

        for radius, arguments in ((2, {}), (0, {"radius": 0}), (7, {"radius": 7, "device": "cpu"})):
            result = t.core.ours.trail(clip, pair, **arguments)
            assert result.format.id == t.vs.YUV420P16
            t.assert_frames(result, [[plane(n, p, radius) for p in range(3)] for n in range(6)])
            assert [frame.props["Number"] for frame in result.frames()] == list(range(6))

    check(script)


def test_a_result_may_have_another_size(check):
    def script(t):
        clip = t.noise("YUV422P8")
        t.assert_frames(t.core.ours.turn(clip), clip.std.Transpose())
        t.assert_frames(t.core.ours.nearest(clip), clip)
        expected = [[plane.repeat(3, axis=1)[::2] for plane in frame] for frame in t.arrays(clip)]
        t.assert_frames(t.core.ours.nearest(clip, width=114, height=11), expected)

    check(script)


def test_planes_taken_together_may_give_another_format(check):
    def script(t):
        clip = t.noise("YUV420P8", _Matrix=1, _ChromaLocation=0, _Transfer=1)
        unit = [[y / 255, *(c.repeat(2, 0).repeat(2, 1) / 255 for c in (u, v))] for y, u, v in t.arrays(clip)]
        for name, peak, tolerance in ((None, 1023, 0.501), ("RGB48", 65535, 0.501), ("RGBS", 1, 1e-6)):
            result = t.core.ours.spread(clip, format=name and getattr(t.vs, name))
            assert result.format.name == (name or "RGB30")
            t.assert_frames(result, t.np.array(unit) * peak, tolerance)
        properties = result.get_frame(0).props
        assert (properties["_Matrix"], properties["_Transfer"], properties.get("_ChromaLocation")) == (0, 1, None)
        result.resize.Point(format=t.vs.YUV444P8, matrix=1).get_frame(0)

    check(script)


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_one_tensor_may_hold_all_planes_and_a_list_fills_a_table(check, device):
    def script(t, device):
        clip, mask = t.noise("RGB24", 37, 21), t.noise("GRAY8", 37, 21, seed=1)
        frames = t.np.array(t.arrays(clip), int)
        curves = t.np.arange(3 * 50).reshape(3, 50)
        expected = [[curves[c][frame[(c + 1) % 3] % 50] for c in range(3)] for frame in frames]
        t.assert_frames(t.core.ours.shuffle(clip, curves.ravel().tolist(), device=device), expected)
        expected = t.np.where(t.np.array(t.arrays(mask)) % 2, frames, frames[[0, 0, 1]])
        t.assert_frames(t.core.ours.masked(clip, mask, device=device), expected)

    check(script, device)


def test_the_manuals_example_runs_as_it_stands(check):
    def script(t, code):
        names = {"core": type("Core", (), {"ghost": t.core.ours}), "clip": t.noise("YUV420P10")}
        exec(code, names)
        frames = t.arrays(names["clip"])
        mean = (2 * frames[0][0] + frames[1][0]) / 3
        blue, red = (mean + 0.5 * (plane.repeat(2, 0).repeat(2, 1) - 512) for plane in frames[0][1:])
        t.assert_frames(names["smeared"][0], [t.np.clip([red, mean, blue], 0, 1023)], 0.501)
        assert abs(names["brightest"] - mean.max()) < 1e-3

    check(script, block("docs/plugins.md", "smeared ="))


def test_the_manuals_example_of_properties_evens_out_a_clip(check):
    def script(t):
        clip = t.noise("GRAY8").std.Expr("x 2 /")
        even = t.core.ours.level(clip.std.PlaneStats(), planes=0)
        expected = [[(plane + 127.5 - plane.mean()).clip(16, 235)] for [plane] in t.arrays(clip)]
        t.assert_frames(even, expected, 0.501)
        found = even.get_frame(0).props
        assert found["Target"] == 0.5 and "PlaneStatsAverage" not in found

    check(script)


def test_what_cannot_work_is_refused_when_the_filter_is_created(check):
    def script(t):
        ours, vs, refused = t.core.ours, t.vs, t.assert_refused
        yuv, deep, rgb, grey = (t.noise(name) for name in ("YUV420P8", "YUV420P10", "RGB24", "GRAY8"))
        half, wide = t.noise("GRAYH"), t.core.std.BlankClip(format=vs.GRAY32)
        refused(
            "convolution: 'src' is half, and must be 8-bit, 9- to 16-bit or float", ours.convolution, half, [1] * 9, 1
        )
        refused("'src' is 32-bit, and must be 8-bit, 9- to 16-bit, half or float", ours.maximum, wide)
        refused("'b' is 10-bit, and must be 8-bit", ours.difference, yuv, deep)
        refused("'b' is Gray, and has no plane 1", ours.difference, yuv, grey)
        refused("plane 1 of 'b' gives 'b' the shape [22, 38], and that must be [11, 19]", ours.difference, yuv, rgb)
        refused("'src' changes from frame to frame", ours.maximum, t.core.std.Splice([yuv, rgb], mismatch=True))
        refused("'clip' is RGB, and must be YUV", ours.spread, rgb)
        refused("gives 'u' the shape [22, 38], and that must be [11, 19]", ours.spread, t.noise("YUV444P8"))
        refused("'src' is Gray, and must be YUV or RGB", ours.shuffle, grey, [0] * 3)
        refused("'src' is subsampled", ours.shuffle, yuv, [0] * 3)
        refused("'mask' is RGB, and must be Gray", ours.masked, rgb, rgb)

        refused("'planes' has 3, and the clip's planes are 0 to 2", ours.maximum, yuv, planes=3)
        refused("'planes' has 1 twice", ours.maximum, yuv, planes=[1, 1])
        refused("'planes' leaves a plane out", ours.turn, yuv, planes=0)
        refused("'factor' is 101, and must be from 0 to 100", ours.gain, deep, factor=101)
        refused("'factor' is nan", ours.gain, deep, factor=float("nan"))
        refused("'offset' has 40000, and must be from -32768 to 32767", ours.gain, deep, offset=[0, 40000])
        refused("'factor' has 4 values", ours.gain, deep, factor=[1] * 4)
        refused("argument divisor is required", ours.convolution, yuv, [1] * 9)
        refused("'matrix' has 8 values, and must fill [3, 3], which takes 9", ours.convolution, yuv, [1] * 8, 1)
        refused("'curves' has 4 values, and must fill [3, S]", ours.shuffle, rgb, [0] * 4)
        refused("'curves' has 256, and must be from 0 to 255", ours.shuffle, rgb, [0, 1, 256])
        refused("'radius' is -1", ours.trail, yuv, yuv, radius=-1)
        refused("'width' is 7, and must be a multiple of 2", ours.nearest, yuv, width=7)
        refused("would be 100000x22, and each side must be from 1 to 65536", ours.nearest, yuv, width=100_000)
        refused("'format' is 8-bit, and must be 9- to 16-bit or float", ours.spread, yuv, format=vs.RGB24)
        refused("'format' is GrayS, and chooses only the depth", ours.spread, yuv, format=vs.GRAYS)
        refused("'format' is 77, and must be a format", ours.spread, yuv, format=77)
        refused("hip:7", ours.maximum, yuv, device="hip:7")
        refused("'gpu'", ours.maximum, yuv, device="gpu")
        # The spec reads row 20, which only the first plane has.
        refused("corner: ", ours.corner, yuv)
        ours.corner(yuv, planes=0).get_frame(0)

    check(script)


def test_loading_the_plugin_loads_no_driver_and_filters_share_one_context(check):
    def script(t):
        from pathlib import Path

        def is_mapped(name):
            return name in Path("/proc/self/maps").read_text()

        clip = t.noise("GRAY8")
        t.arrays(t.core.ours.maximum(clip, device="cpu"))
        assert is_mapped("vapoursynth/plugins/ours.so") and not is_mapped("libours_sim.so")
        t.arrays(t.core.ours.median(t.core.ours.maximum(clip)))
        assert is_mapped("libours_sim.so")

    calls = check(script, AOTPACK_SIM_TRACE=1).stderr
    assert calls.count("hipModuleLoadData") == calls.count("hipModuleUnload") == 1


def test_with_no_gpu_the_filter_is_refused(check):
    def script(t):
        t.assert_refused("maximum: found no GPU", t.core.ours.maximum, t.noise("GRAY8"))

    check(script, AOTPACK_SIM_DEVICES="none")


def test_a_frame_waits_once_and_once_warm_allocates_nothing(check):
    def script(t, length):
        t.core.num_threads = 1
        t.arrays(t.core.ours.maximum(t.noise("YUV444P8", length=length)))

    few, many = (check(script, length, AOTPACK_SIM_TRACE=1).stderr for length in (2, 12))
    names = ("hipStreamSynchronize", "hipModuleLaunchKernel", "hipMalloc", "hipHostMalloc")
    assert [many.count(name) - few.count(name) for name in names] == [10, 30, 0, 0]


@pytest.mark.parametrize("fault", ["hipModuleLaunchKernel:20:719:lost", "hipStreamSynchronize:7:700"])
def test_a_gpu_fault_is_a_frame_error_and_a_new_filter_starts_afresh(check, fault):
    def script(t):
        clip = t.noise("YUV444P8", length=40)
        broken = t.core.ours.maximum(clip)
        errors = [each.exception() for each in [broken.get_frame_async(n) for n in range(40)]]
        assert 0 < errors.count(None) < 20 and all(str(error).startswith("maximum: ") for error in errors if error)
        t.assert_frames(t.core.ours.maximum(clip), clip.std.Maximum())

    check(script, AOTPACK_SIM_FAIL=fault)


def test_running_out_of_gpu_memory_fails_only_that_frame(check):
    def script(t):
        clip = t.noise("YUV420P8")
        result = t.core.ours.maximum(clip)
        t.assert_refused("maximum: ", result.get_frame, 0)
        t.assert_frames(result, clip.std.Maximum())

    check(script, AOTPACK_SIM_FAIL="hipMalloc:2:2")


def test_frames_that_fit_only_one_at_a_time_take_turns(check):
    def script(t):
        t.core.num_threads = 8
        clip = t.core.std.BlankClip(format=t.vs.GRAY8, width=512, height=512, length=24, color=7)
        result = t.core.ours.maximum(clip)
        frames = [each.result() for each in [result.get_frame_async(n) for n in range(24)]]
        assert {frame[0][511, 511] for frame in frames} == {7}

    check(script, AOTPACK_SIM_MEMORY=700_000)


def test_10000_frames_pass_with_flat_memory(check):
    def script(t):
        import ctypes

        class Heap(ctypes.Structure):
            _fields_ = (("before", ctypes.c_size_t * 7), ("used", ctypes.c_size_t), ("after", ctypes.c_size_t * 2))

        def memory():
            libc = ctypes.CDLL(None)
            libc.mallinfo2.restype = Heap
            with open("/proc/self/statm") as file:  # noqa: PTH123
                return libc.mallinfo2().used, int(file.read().split()[1]) * 4096

        clip = t.core.std.BlankClip(format=t.vs.YUV444P8, width=16, height=4, length=12_000, color=[1, 2, 3])
        result = t.core.ours.facts(t.core.ours.trail(clip, clip, radius=1), planes=0)
        for start, stop in ((0, 2000), (2000, 12_000)):
            for number, frame in enumerate(result[start:stop].frames(close=True), start):
                assert frame.props["places"] == [0, number] and frame[2][3, 15] == 6 * 3 - 3 + 510
            t.core.clear_cache()  # whose size VapourSynth keeps adjusting
            print(*memory())

    # Each thread's cache of freed blocks would count as in use, and fills slowly.
    done = check(script, GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
    heap, resident, later_heap, later_resident = map(int, done.stdout.split())
    # The least that malloc gives is 32 bytes, which on each frame would be 320 kB.
    assert later_heap - heap < 200_000 and later_resident - resident < 2_000_000


def test_a_script_that_fails_halfway_exits_cleanly(check):
    def script(t):
        def fail_halfway(n, f):
            if n == 100:
                raise ValueError("halfway")
            return f

        clip = t.core.ours.maximum(t.core.std.BlankClip(format=t.vs.YUV420P8, width=64, height=32, length=200))
        clip = t.core.ours.median(clip.std.ModifyFrame(clip, fail_halfway))
        for number, _ in enumerate(clip.frames()):
            print(number)

    done = check(script, status=1)
    assert done.stdout.split()[-1] == "99" and "halfway" in done.stderr
    assert "still allocated" not in done.stderr and "still exist" not in done.stderr
