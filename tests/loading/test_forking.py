import sys

import pytest

from tests.support.tools import run

pytestmark = pytest.mark.slow

SPEC = """
    inputs: {a: "float32[N]"}
    compute: s[i] +=! a[(i + j) % N] where i in N, j in N
"""
SCRIPT = """
import os, signal, sys, threading
import numpy as np
import aotpack

library = aotpack.load(sys.argv[1], sys.argv[2])
kept = library.upload(np.ones(2, "f4"))

def in_child():
    global kept
    if os.fork() == 0:
        signal.alarm(60)
        try:
            print(library.slow(kept), flush=True)
        except aotpack.DeviceError as error:
            print(error.message, flush=True)
        del kept
        library.close()
        os._exit(0)
    assert os.wait()[1] == 0

in_child()

def hook(frame, event, _):
    if event == "call" and frame.f_code.co_name == "_checked":
        inside.set()
        forked.wait()

inside, forked = threading.Event(), threading.Event()
threading.setprofile(hook)
thread = threading.Thread(target=lambda: print(library.slow([1, 2])))
thread.start()
inside.wait()
in_child()
forked.set()
thread.join()
"""


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_a_child_forked_during_a_call_gets_an_error_and_can_close(write_specs, device):
    idle, busy, parent = run(sys.executable, "-c", SCRIPT, *write_specs(slow=SPEC), device).stdout.splitlines()
    assert (idle, parent) == ("[2. 2.]", "[3. 3.]")
    assert busy.startswith("this process was forked while a call was running")
