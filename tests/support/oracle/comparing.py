"""Holds a function's results against the prediction."""

import numpy as np

from tests.support.oracle.values import distance, from_array, to_array


def assert_call_matches(call, predicted):
    """A call may fail only for a reason that the prediction knows of, and must name the tensor."""
    try:
        results = call()
    except ValueError as refusal:
        reasons = [f"'{name}' is " for name in predicted.strays] + ["past 2^53"] * predicted.may_round
        assert any(reason in str(refusal) for reason in reasons), f"a false alarm: {refusal}"
    else:
        assert_matches(results, predicted)


@np.errstate(all="ignore")
def assert_matches(results, predicted, context=""):
    """Takes an array or a tuple, as a loaded function returns. NaNs are all alike, and so are +0 and -0."""
    assert not getattr(predicted, "must_fail", False), f"{sorted(predicted.strays)} went out of range\n{context}"
    results = results if isinstance(results, tuple) else (results,)
    for result, (name, value) in zip(results, predicted.items(), strict=True):
        expected = to_array(value)
        if (result.dtype, result.shape) != (expected.dtype, expected.shape):
            raise AssertionError(
                f"{name} is {result.dtype}{list(result.shape)}, not {value.type}{list(expected.shape)}\n{context}"
            )
        found, doubt = from_array(result, value.type).data, np.broadcast_to(value.doubt, result.shape)
        assert not np.isnan(doubt).any(), f"the oracle's doubt of {name} is NaN\n{context}"
        wrong = np.argwhere(distance(found, value.data) > doubt)
        if len(wrong):
            lines = (
                f"  {name}{list(at)} is {found[at].item()}, not {value.data[at].item()} within {doubt[at]:.3g}\n"
                for at in map(tuple, wrong[:5].tolist())
            )
            raise AssertionError(f"{len(wrong)} of {result.size} elements are wrong\n{''.join(lines)}{context}")
