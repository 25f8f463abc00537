"""The language, evaluated with NumPy from its manual alone. It shares no code with aotpack, and takes valid programs.

    evaluate(spec, inputs)["dst"]                           # an array; bfloat16 goes in and out as uint16 bits
    assert_matches(filters.unsharp(src), predict(spec, {"src": src}))

The language leaves a compiler some freedom: it may fuse multiply-adds and reorder float sums, and math functions err by
a few ULP. So each predicted element carries its doubt, the distance by which a correct answer may differ. Doubt arises
only where one of those freedoms can change the bits. Everything else must match exactly.
"""

from tests.support.oracle.comparing import assert_call_matches, assert_matches
from tests.support.oracle.statements import predict
from tests.support.oracle.values import from_array, to_array

__all__ = ["assert_call_matches", "assert_matches", "evaluate", "from_array", "predict", "to_array"]


def evaluate(spec_text, inputs, params=None, sizes=None, types=None):
    return {name: to_array(value) for name, value in predict(spec_text, inputs, params, sizes, types).items()}
