"""The rules that give an operation's least and greatest result from its operands', with integers of any size."""

import itertools
from collections.abc import Callable

Interval = tuple[int, int]
Rule = Callable[..., Interval | None]


def hull(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def at_corners(function: Callable[..., int]) -> Callable[..., Interval]:
    """For a function that only rises or only falls with each operand."""

    def rule(*operands: Interval) -> Interval:
        results = [int(function(*corner)) for corner in itertools.product(*operands)]
        return min(results), max(results)

    return rule


def of_shift_left(value: Interval, count: Interval) -> Interval:
    shifted = at_corners(lambda a, b: a << b)
    if count[0] >= 0 and count[1] < 64:
        return shifted(value, count)
    return hull((0, 0), shifted(value, (0, min(max(count[1], 0), 63))))


def of_shift_right(value: Interval, count: Interval) -> Interval:
    return at_corners(lambda a, b: a >> min(b, 64))(value, count) if count[0] >= 0 else hull((0, 0), value)


def of_division(divide: Callable[[int, int], int]) -> Rule:
    def rule(value: Interval, divisor: Interval) -> Interval:
        if divisor[0] >= 0:
            return at_corners(divide)(value, divisor) if divisor[0] else hull((0, 0), value)
        reach = max(-value[0], value[1])
        return -reach, reach

    return rule


def of_modulo(value: Interval, divisor: Interval) -> Interval:
    least, most = divisor
    if least < 0:
        return least + 1, max(most - 1, 0)
    return 0, max(min(most - 1, value[1] if value[0] >= 0 else most), 0)


def of_index(_: Interval, size: Interval) -> Interval:
    return 0, max(size[1] - 1, 0)


def of_abs(value: Interval) -> Interval:
    low, high = value
    return max(low, -high, 0), max(-low, high)


def of_bit_and(*operands: Interval) -> Interval:
    tops = [high for low, high in operands if low >= 0]
    return (0, min(tops)) if tops else of_bits(*operands)


def of_bits(*operands: Interval) -> Interval:
    reach = 1 << max(max(~low, high) for low, high in operands).bit_length()
    return (0 if all(low >= 0 for low, _ in operands) else -reach), reach - 1


def when_apart(result: int) -> Rule:
    return lambda left, right: (result, result) if left[1] < right[0] or right[1] < left[0] else None
