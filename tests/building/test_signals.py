import signal
import sys

import pytest

from tests.support.tools import run
from tests.toolchains.sample import SOURCE

# The build signals itself at the first audited event of a kind that names a certain path.
SCRIPT = """
import os, signal, sys
import aotpack
from aotpack.commands import main

caller, number, event, word, source, out = sys.argv[1:]
signal.signal(int(number), signal.SIG_DFL)  # nohup would have it ignored

def hook(name, arguments):
    if name == event and word in str(arguments):
        os.kill(os.getpid(), int(number))

sys.addaudithook(hook)
if caller == "python":
    aotpack.build(source, out, gfx="gfx1031", os="linux", compiler="embedded", name="new")
main(["compile", source, out, "--gfx=gfx1031", "--compiler=embedded", "--name=new"])
"""


@pytest.mark.parametrize(
    ("caller", "number", "event", "word", "left"),
    [
        ("command", signal.SIGTERM, "tempfile.mkdtemp", "aotpack-", "old"),
        ("command", signal.SIGTERM, "subprocess.Popen", "clang", "old"),
        ("command", signal.SIGHUP, "shutil.rmtree", "aotpack-", "old"),
        ("command", signal.SIGTERM, "os.rename", "kernels.bin", "new"),
        ("python", signal.SIGTERM, "subprocess.Popen", "clang", "old"),
    ],
)
def test_a_build_that_is_told_to_end_leaves_one_whole_package(tmp_path, caller, number, event, word, left):
    source, temporary = tmp_path / "kernel.cpp", tmp_path / "temporary"
    temporary.mkdir()

    def compiled(name, out):
        options = ["--gfx=gfx1031", "--compiler=embedded", f"--name={name}"]
        run(sys.executable, "-m", "aotpack", "compile", source, tmp_path / out, *options)

    def contents(out):
        return {
            path.relative_to(tmp_path / out): path.is_file() and path.read_bytes()
            for path in (tmp_path / out).rglob("*")
        }

    source.write_bytes(SOURCE.read_bytes())
    compiled("old", "out")
    expected = contents("out")
    source.write_text(SOURCE.read_text().replace("OFFSET 0", f"OFFSET 1  // {tmp_path.stat().st_mtime_ns}"))
    words = [caller, str(int(number)), event, word, source, tmp_path / "out"]
    run(sys.executable, "-c", SCRIPT, *words, env={"TMPDIR": str(temporary)}, status=-number)
    if left == "new":
        compiled("new", "whole")
        expected = contents("whole")
    assert contents("out") == expected
    assert list(temporary.iterdir()) == []


STARTING_A_THREAD = """
import signal, threading, time
from aotpack.system.parallel import in_parallel
from aotpack.system.signals import tidy_ending

working, start = threading.Event(), threading.Thread.start

def start_and_signal(thread):
    start(thread)
    working.wait()
    signal.raise_signal(signal.SIGTERM)

def work(_):
    working.set()
    time.sleep(0.2)
    print("tidied", flush=True)

threading.Thread.start = start_and_signal
with tidy_ending():
    in_parallel(work, [0])
"""


def test_a_step_whose_thread_was_just_starting_is_waited_for():
    assert run(sys.executable, "-c", STARTING_A_THREAD, status=-signal.SIGTERM).stdout == "tidied\n"
