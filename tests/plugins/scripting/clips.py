"""What scripts under test use: clips from arrays, and arrays from clips. It runs in VapourSynth's Python."""

import numpy as np
import vapoursynth as vs

core = vs.core
core.num_threads = 8


def from_arrays(format_name, frames, **properties):
    """`frames` has a list of planes for each frame."""
    height, width = frames[0][0].shape
    blank = core.std.BlankClip(format=getattr(vs, format_name), width=width, height=height, length=len(frames))

    def fill(n, f):
        frame = f.copy()
        for index, plane in enumerate(frames[n]):
            np.asarray(frame[index])[:] = plane
        frame.props.update(properties, Number=n)
        return frame

    return blank.std.ModifyFrame(blank, fill)


def noise(format_name, width=38, height=22, length=3, seed=0, **properties):
    """Over the format's whole range, or from 0 to 1."""
    form, random = core.get_video_format(getattr(vs, format_name)), np.random.default_rng(seed)

    def plane(index):
        shape = (height >> form.subsampling_h, width >> form.subsampling_w) if index else (height, width)
        return (
            random.random(shape)
            if form.sample_type == vs.FLOAT
            else random.integers(0, 1 << form.bits_per_sample, shape)
        )

    frames = [[plane(index) for index in range(form.num_planes)] for _ in range(length)]
    return from_arrays(format_name, frames, **properties)


def arrays(clip):
    """A list of planes for each frame, as float64. All the frames are asked for at once."""
    pending = [clip.get_frame_async(n) for n in range(len(clip))]
    return [[np.array(plane, np.float64) for plane in each.result()] for each in pending]


def assert_frames(clip, expected, tolerance=0):
    """`expected` is a clip, or arrays."""
    if isinstance(expected, vs.VideoNode):
        assert clip.format == expected.format, (clip.format, expected.format)
        expected = arrays(expected)
    for number, frames in enumerate(zip(arrays(clip), expected, strict=True)):
        for index, (found, wanted) in enumerate(zip(*frames, strict=True)):
            place = f"{clip.format.name}, frame {number}, plane {index}"
            np.testing.assert_allclose(found, np.asarray(wanted, np.float64), 0, tolerance, err_msg=place, strict=True)


def assert_refused(message, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except vs.Error as error:
        assert message in str(error), f"expected: {message}\nfound: {error}"
    else:
        raise AssertionError(f"not refused: {message}")
