"""What a program may ask of this front end, beyond `language/limits.py`. docs/antares.md states them."""

MAX_TOKENS = 40_000  # of the envelope, or of one statement
MAX_BUILT = 4 << 20  # characters and items, of all the strings and lists that it computes
MAX_INTEGER_BITS = 128
MAX_FORMAT_WIDTH = 100
MAX_MACRO_TOKENS = 2000  # that one statement's `defines` expand to
