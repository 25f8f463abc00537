"""What a worker process does. It keeps the peers that it compiled, and later times those same cases."""

import functools
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

import aotpack
from aotpack.interface import formula
from aotpack.loading.library import Library

from . import peers  # noqa: F401  they register themselves
from .checking import difference, random_tensor
from .registry import WORKLOADS, Peer
from .results import Case, Machine, Row
from .timing import microseconds

_COPY_BYTES = {"cuda": 1 << 30, "cpu": 1 << 20}


def machine(device: str) -> Machine:
    source = torch.rand(_COPY_BYTES[device] // 4, device=device)
    target = torch.empty_like(source)
    rate = 2 * source.nbytes / microseconds(lambda: target.copy_(source), device) / 1e3
    return Machine(torch.cuda.get_device_name() if device == "cuda" else "CPU", str(torch.__version__), rate)


def prepare(package: Path, device: str, case: Case) -> None:
    """Does all that is slow only the first time."""
    _configure(alone=False)
    inputs, _ = tensors_of(library_of(package, device), device, case)
    for peer in (WORKLOADS[case.name].peer, _compiled(case.name, device)):
        peer(*inputs)
    del inputs
    torch.cuda.empty_cache()


def measure(package: Path, device: str, case: Case, copy_rate: float, with_peers: bool) -> Row:
    _configure(alone=True)
    library, workload = library_of(package, device), WORKLOADS[case.name]
    inputs, outputs = tensors_of(library, device, case)
    row = Row(case, floor=sum(tensor.nbytes for tensor in (*inputs, *outputs)) / copy_rate / 1e3)
    if with_peers:
        eager, compiled = (_peer_time(peer, inputs, device) for peer in (workload.peer, _compiled(case.name, device)))
        row = replace(row, eager=eager, compiled=compiled)
    ours = functools.partial(library[case.name], *inputs, out=outputs)
    try:
        ours()
    except aotpack.Error as error:
        return replace(row, problem=str(error))
    if problem := first_difference(library, case, inputs, outputs):
        return replace(row, problem=problem)
    return replace(row, ours=microseconds(ours, device))


def first_difference(library: Library, case: Case, inputs: list[Tensor], outputs: list[Tensor]) -> str | None:
    _configure(alone=True)
    workload = WORKLOADS[case.name]
    wanted = (workload.reference or workload.peer)(*inputs)
    names = (tensor.name for tensor in library[case.name].signature.outputs)
    # A respelled spec has one more output than its peer.
    for name, found, right in zip(names, outputs, wanted if isinstance(wanted, tuple) else [wanted], strict=False):
        if problem := difference(found, right, workload.tolerance, workload.outliers):
            return f"'{name}' {problem}"
    return None


def release(device: str) -> None:
    """Fails if a kernel has spoilt this process's context."""
    if device == "cuda":
        torch.cuda.synchronize()
        torch.cuda.empty_cache()


def _peer_time(peer: Peer, inputs: list[Tensor], device: str) -> float | None:
    try:
        return microseconds(lambda: peer(*inputs), device)
    except Exception as error:  # the other peer still counts
        print(f"a peer failed: {type(error).__name__}: {str(error)[:500]}", file=sys.stderr)
        return None


def _configure(alone: bool) -> None:
    warnings.filterwarnings("ignore", category=UserWarning, module="torch._inductor")  # advice, such as to use TF32
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    # cuDNN times its algorithms once per shape and setting, so keep that for when the GPU is quiet.
    torch.backends.cudnn.benchmark, torch.backends.cudnn.deterministic = alone, not alone


@functools.cache
def library_of(package: Path, device: str) -> Library:
    """On PyTorch's own stream, so that our calls are queued as its are."""
    gpu = "hip:0" if torch.version.hip else "cuda:0"
    name, stream = (gpu, torch.cuda.current_stream().cuda_stream) if device == "cuda" else (device, None)
    library: Library = aotpack.load(package, name, stream=stream)
    return library


@functools.cache
def _compiled(name: str, device: str) -> Peer:
    backend = "inductor" if device == "cuda" else "eager"
    compiled: Peer = torch.compile(WORKLOADS[name].peer, dynamic=False, fullgraph=True, backend=backend)
    return compiled


def tensors_of(library: Library, device: str, case: Case) -> tuple[list[Tensor], list[Tensor]]:
    """The outputs are random too, so that an element that isn't written shows."""
    signature = library[case.name].signature
    variant = signature.variants[0]
    torch.manual_seed(0)
    tensors = [
        random_tensor(
            [formula.evaluate(size, case.sizes) for size in tensor.shape], getattr(torch, dtype.value), device
        )
        for tensor, dtype in zip(
            signature.inputs + signature.outputs, variant.input_dtypes + variant.output_dtypes, strict=True
        )
    ]
    for tensor, declared in zip(tensors, signature.inputs, strict=False):
        if scale := WORKLOADS[case.name].scales.get(declared.name):
            tensor *= scale
    return tensors[: len(signature.inputs)], tensors[len(signature.inputs) :]
