"""A small spec, and tuning files for it as a tuner would write them."""

import json

from click.testing import CliRunner

from aotpack.commands import main
from aotpack.compiler.translating import read_function
from aotpack.compiler.tuning.files import key_of

SPEC = """\
inputs:
  a: int32[N]
compute: b[i] = a[i] * 3 + 1
sizes: {N: 20000}
"""


def write_spec(folder, text=SPEC, name="triple"):
    (folder / f"{name}.yaml").write_text(text)
    return folder / f"{name}.yaml"


def write_tuning(spec, target, settings, variant=0, **changes):
    key = key_of(read_function(spec).variants[variant], spec)
    fields = {"aotpack_tuning": 1, "function": key.function, "types": key.types, "digest": key.digest}
    path = spec.with_name(f"{target}.json")
    path.write_text(json.dumps({**fields, "target": target, "settings": settings, **changes}))
    return path


def cli(*words, status=0):
    done = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output
