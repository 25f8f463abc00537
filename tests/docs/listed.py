"""The blocks that test_blocks.py doesn't run, each known by its page and its first words."""

NOT_RUN = {
    ("README.md", "scripts/test"): "is the test command itself",
    ("docs/architecture.md", "spec.yaml ->"): "is a diagram",
    ("docs/python.md", "import torch"): "needs a GPU, and PyTorch",
    ("docs/shipping.md", "aotpack: error:"): "is shown output, from a copy of ROCm that lacks a file",
    ("docs/sim.md", "kernel poke"): "is shown output, from a faulty kernel",
    ("docs/troubleshooting.md", "device compilers"): "is shown output, which depends on the machine",
    ("docs/troubleshooting.md", "runtimes and GPUs"): "is shown output, which depends on the machine",
    ("docs/tutorial.md", "python3 -m venv"): "needs the reader's own path; the page gets such an environment instead",
}

# The test file that takes the block from the page, since it has what the block needs already.
RUN_BY = {
    ("README.md", "python3 -m venv"): "tests/end_to_end/test_main_job.py",
    ("README.md", "aotpack save"): "tests/end_to_end/test_main_job.py",
    ("docs/plugins.md", "name: ghost"): "tests/plugins/test_vapoursynth.py",
    ("docs/plugins.md", "smeared ="): "tests/plugins/test_vapoursynth.py",
    ("docs/porting.md", "__global__ void total"): "tests/backends/headers/test_coverage.py",
    ("docs/porting.md", "#include <aotpack/lock.h>"): "tests/backends/headers/test_coverage.py",
    ("docs/python.md", "aotpack.build("): "tests/docs/test_text.py",
    ("docs/python.md", "aotpack.load("): "tests/docs/test_text.py",
}

LISTED = NOT_RUN | RUN_BY


def is_listed(page, block):
    return any(where == page and block.text.startswith(start) for where, start in LISTED)
