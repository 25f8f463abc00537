"""Users' names as C and C++ identifiers."""

import re

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default
    delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual
    void volatile wchar_t while xor xor_eq
"""
# Macros of the compilers, the C library and windows.h that the patterns below miss.
_MACROS = """
    assert cdecl complex environ errno far hyper i386 imaginary interface linux math_errhandling near noreturn offsetof
    pascal small stderr stdin stdout unix
    cbNDRContext ctl1 ctlFirst ctlLast exception_info h_errno pshHelp s_addr s_host s_imp s_impno s_lh s_net
    tag_inner_PROPVARIANT GetExceptionInformation LPTx MaxNumberOfEEInfoParams UriBuilder_USE_ORIGINAL_FLAGS
    I IN OUT EOF NAN FAR EIO E2BIG
"""
# What generated code needs to mean what it usually does.
_OURS = "ap aotpack int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16"

_RESERVED = frozenset(f"{_KEYWORDS} {_MACROS} {_OURS}".split())
# Headers define thousands of macros in capitals; short names such as H, W0 and OUT_W are safe and stay as they are.
_MACRO_LIKE = re.compile(
    r"""[A-Z][A-Z0-9]{3,}\w* | [A-Z][A-Z0-9]*_\w{2,} | (AP|FP|M|DBL|FLT|INT|HIP|MAX|MB|SIG|TMP|KP|VER|VK)_\w | \w+_t
      | (PRI|SCN)[dioux]\w+ | hip[A-Z]\w+ | (c|dw|sz|tag)_?[A-Z]{3}\w+ | (DeviceDsm|EEInfo|Exception|Rpc|Uri_)\w+
      | (chx|cmb|edt|frm|grp|ico|lst|psh|rad|rct|scr|stc)[1-9]\d?  # the controls of windows.h's dialogs""",
    re.VERBOSE,
)


def is_reserved(name: str) -> bool:
    """For a name that is public, and so can't be escaped."""
    return name in _RESERVED


def escape(name: str) -> str:
    """The name itself where that is safe. Two names may escape alike: see `Names`."""
    if name.startswith("_") or "__" in name or name in ("THIS", "THIS_"):  # windows.h has both
        return "u_" + "_".join(filter(None, name.split("_")))
    if is_reserved(name) or (_MACRO_LIKE.fullmatch(name) and not name.endswith("_")):
        return name + "_"
    return name


class Names:
    """Hands out identifiers that differ from one another."""

    def __init__(self, *taken: str) -> None:
        self._taken = set(taken)

    def fresh(self, wanted: str) -> str:
        name, count = escape(wanted), 1
        while name in self._taken:
            count += 1
            name = escape(f"{wanted.rstrip('_')}_{count}")
        self._taken.add(name)
        return name

    def nested(self) -> "Names":
        """For an inner block, whose names are free again once it ends."""
        return Names(*self._taken)
