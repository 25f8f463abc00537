"""The stand-in as the HIP runtime of a made-up machine."""

import re
from collections import Counter

_RELEASES = {
    "hipMalloc": "hipFree",
    "hipHostMalloc": "hipHostFree",
    "hipStreamCreateWithFlags": "hipStreamDestroy",
    "hipEventCreateWithFlags": "hipEventDestroy",
    "hipModuleLoadData": "hipModuleUnload",
}


def install(package, path, *, without=(), prefix="AOTPACK_SIM"):
    """A copy that lacks some exports, or that reads variables of its own, which start with `prefix`."""
    data = next(package.folder.glob("*_sim.*")).read_bytes()
    assert len(prefix) == len("AOTPACK_SIM")
    data = data.replace(b"AOTPACK_SIM_", f"{prefix}_".encode())
    for name in map(str.encode, without):
        assert name + b"\0" in data
        data = data.replace(
            name + b"\0", name[:-1] + bytes([name[-1] - 1, 0])
        )  # Windows needs the names to stay in order
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def trace(errors):
    """Each call's function and code, from what AOTPACK_SIM_TRACE prints."""
    return [(name, int(code)) for name, code in re.findall(r"^sim: (\w+) (\d+)\r?$", errors, re.M)]


def calls(errors):
    return Counter(name for name, _ in trace(errors))


def leaks(errors):
    """What was made, and that nothing tried to give back."""
    made, attempts = Counter(name for name, code in trace(errors) if code == 0), calls(errors)
    balance = {name: made[name] - attempts[release] for name, release in _RELEASES.items()}
    return {name: count for name, count in balance.items() if count}
