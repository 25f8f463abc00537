"""Adds hand-written code to a host project: its kernels, and the functions that annotations and Antares' files give."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aotpack.building.sources import Sources, check_function_names
from aotpack.compiler.antares.files import is_kernel_file
from aotpack.handwritten.constants import constant_in
from aotpack.handwritten.survey import Survey
from aotpack.interface.signature import Signature
from aotpack.project.layout import Project
from aotpack.text.reading import decode

if TYPE_CHECKING:
    from aotpack.handwritten.annotations import Annotation

_Section = tuple[str, str, tuple[Signature, ...], list[Path]]  # its place, its text, its functions and their files


def with_handwritten(project: Project, sources: Sources, survey: Survey) -> Project:
    origins = [
        sources.origins[path] for path, saved in zip(sources.paths, sources.signatures, strict=True) for _ in saved
    ]
    for place, text, signatures, files in _sections(sources, survey):
        origins += files
        project = replace(
            project,
            signatures=(*project.signatures, signatures),
            sources=(*project.sources, place),
            host_sources={**project.host_sources, place: text.encode()},
        )
    check_function_names(zip(project.functions, origins, strict=True))
    return replace(project, interface=survey.interface)


def annotations_in(sources: Sources, survey: Survey) -> "list[Annotation]":
    kernels = survey.interface.kernels
    paths = dict.fromkeys([*sources.handwritten, *(kernel.file for kernel in kernels if kernel.file in sources.files)])
    if not any(b"aotpack" in sources.files[path] for path in paths):
        return []
    from aotpack.handwritten.annotations import read_annotations

    return [
        annotation
        for path in paths
        for annotation in read_annotations(
            decode(sources.files[path], path), sources.origins[path], [each for each in kernels if each.file == path]
        )
    ]


def _sections(sources: Sources, survey: Survey) -> Iterator[_Section]:
    """Each kind needs a front end and the code generator, which plain kernels needn't wait for."""
    if annotations := annotations_in(sources, survey):
        from aotpack.handwritten import annotated

        text, signatures = annotated.host_source(annotations, functools.partial(constant_in, survey))
        yield "host/annotations.cpp", text, signatures, [each.span.source.path for each in annotations]
    for unit, path in enumerate(sources.handwritten):
        if is_kernel_file(sources.files[path]):
            from aotpack.handwritten import antares

            kernels = [kernel for kernel in survey.interface.kernels if kernel.unit == unit]
            text, signatures = antares.host_source(sources.files[path], sources.origins[path], kernels)
            yield f"host/antares{unit}.cpp", text, signatures, [sources.origins[path]]
