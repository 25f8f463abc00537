"""A plan tells the host of long threads, so that no launch outlasts Windows' watchdog."""

import numpy as np

import aotpack
from tests.runtime.stand_in import calls
from tests.support.schedules import save

SUMS = "inputs: {a: 'float32[R, C]'}\ncompute: s[i] +=! a[i, j]\nsizes: {R: 4096, C: 4096}"


def test_a_launch_of_much_work_is_cut_finer(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("AOTPACK_SIM_DEVICES", "gfx1031/integrated")
    monkeypatch.setenv("AOTPACK_SIM_TRACE", "1")
    source = save(tmp_path, {"f": SUMS})
    text, estimate = source.read_text(), "call.expect(3.0 * double(R) * double(C))"
    assert estimate in text
    # Two compute units take 2e11 instructions in one piece. This makes each element seem that much slower.
    source.write_text(text.replace(estimate, "call.expect(1e6 * double(R) * double(C))"))
    with aotpack.load(source, "sim") as library:
        for rows, launches in ((1024, 1), (8192, 3)):
            capfd.readouterr()
            assert (library.f(np.ones((rows, 64), np.float32)) == 64).all()
            assert calls(capfd.readouterr().err)["hipModuleLaunchKernel"] == launches
