"""Damaged specs get a source or an error, never a traceback.

$AOTPACK_TEST_EXAMPLES sets how many, and $AOTPACK_TEST_SEED which. A failure prints its spec.
"""

import os
import random
import re
from pathlib import Path

import pytest

from aotpack import Error
from aotpack.compiler.translating import generate, read_function

EXAMPLES = int(os.environ.get("AOTPACK_TEST_EXAMPLES", "700"))
SEED = int(os.environ.get("AOTPACK_TEST_SEED", "0"))
ROOT = Path(__file__).parents[3]

PIECE = re.compile(rb"[A-Za-z_]\w*|\d[\d.]*|[-+*/<>=!&|.]+|\s+|.", re.S)
NAMES = b"H W N x y k i T pi inf True min max clamp pow abs round int8 uint64 bool float16 float64 int class where null"
NUMBERS = (
    b"0 1 2 -1 3 255 1024 0.0 1e308 1e999 5e-324 2147483648 1099511627776 9223372036854775807 18446744073709551615"
)
OPERATORS = b"+ - * / // % ** << >> & | ^ < == = +=! >=! &=! *=! =. +=."
JUNK = [
    *b"""[ ] { } ( ) , : ; . ` ' " \\ # ? ~ | > &a *a !!x --- ... %YAML <<: """.split(),
    *b'.nan .val() .min .when( "\\UFFFFFFFF"'.split(),
    *(b"\n", b"\n  ", b"\n- ", b"\t", b"\r", b"\0", b"\xff\xfe", b"\xe9", b"\xc2\x85", b'"\\ud800"', b"[]", b"{}"),
    *(text.encode() for text in ("\u201c", "\u2019", "\u00a0", "\u2028", "\u0661", "\U0001f600")),
]


def samples():
    patterns = ["examples/**/*.yaml", "benchmarks/*/*.yaml"] * 4 + ["tests/compiler/language/rejected/*.yaml"]
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return [re.sub(rb"(?m)^#.*\n", b"", path.read_bytes()) for path in paths]


def of_its_kind(piece, pieces, rng):
    """Mostly keeps the syntax whole, so that the checker and the scheduler are reached."""
    if piece[:1].isalnum():
        own = [each for each in pieces if each[:1].isalpha() and len(each) < 4]
        other = rng.choice(rng.choice([NAMES.split(), NUMBERS.split(), own or [piece]]))
        arithmetic = b"(%s %s %s)" % (piece, rng.choice(OPERATORS.split()[:14]), rng.choice([other, *NUMBERS.split()]))
        return rng.choice([other, arithmetic, arithmetic])
    return rng.choice(OPERATORS.split()) if piece in OPERATORS.split() else piece


def damaged(specs, rng):
    pieces = PIECE.findall(rng.choice(specs))
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, count = rng.randrange(len(pieces)), rng.randrange(1, 12)
        match rng.randrange(10):
            case 0:
                pieces[at : at + count] = [b""]
            case 1:
                pieces[at:at] = PIECE.findall(rng.choice(specs))[at : at + count]
            case 2 | 3:
                pieces.insert(at, rng.choice(JUNK))
            case _:
                first = pieces.index(b"compute") + 1 if b"compute" in pieces and rng.random() < 0.7 else 0
                at = rng.choice([n for n in range(first, len(pieces)) if pieces[n].strip(b" \n[](),:")] or [at])
                pieces[at] = of_its_kind(pieces[at], pieces, rng)
    return b"".join(pieces)


@pytest.mark.slow
def test_a_damaged_spec_never_gives_a_traceback(tmp_path):
    specs, rng, path = samples(), random.Random(SEED), tmp_path / "damaged.yaml"
    accepted = 0
    for _ in range(EXAMPLES):
        path.write_bytes(data := damaged(specs, rng))
        try:
            read_function(path)
            accepted += 1
            if accepted % 10 == 0:  # scheduling is slow, and random programs test it
                generate([path])
        except Error as error:
            assert str(error).startswith(str(path)), data
        except Exception as error:
            error.add_note(f"the spec: {data!r}")
            raise
    assert EXAMPLES // 50 < accepted < EXAMPLES // 2
