"""Mends the metadata that LLVM writes, where an older HIP would misread it."""

# As MessagePack, and of one length, so that nothing in the code object moves.
_DYNAMIC_SHARED_SIZE = b"\xa5.size\x04\xab.value_kind\xb7hidden_dynamic_lds_size"
_UNUSED = b"\xa5.size\xcf" + (4).to_bytes(8) + b"\xab.value_kind\xdb" + (11).to_bytes(4) + b"hidden_none"


def known_to_every_runtime(code_object: bytes) -> bytes:
    """A kernel with `extern __shared__` is given its size, in an argument that only the address sanitizer reads.

    HIP before 6.1 takes that for one of the kernel's own, and reads past the end of what a launch passes.
    """
    return code_object.replace(_DYNAMIC_SHARED_SIZE, _UNUSED)
