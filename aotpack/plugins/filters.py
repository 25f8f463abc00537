"""From a function's signature to a video filter, as the tables of runtime/plugins/filter.h describe one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from aotpack.errors import Error
from aotpack.interface.dtypes import DType
from aotpack.interface.signature import Signature
from aotpack.interface.video import Video
from aotpack.plugins import options
from aotpack.plugins.hosts import Host
from aotpack.plugins.options import Option
from aotpack.plugins.pictures import Picture, Stream, find_streams, guess_aspect


@dataclass(frozen=True)
class Binding:
    role: str
    index: int = 0
    picture: Picture | None = None
    solved_size: int = -1
    property_name: str | None = None


@dataclass(frozen=True)
class Edit:
    """Of a frame property of the result."""

    name: str
    kind: str
    value: float = 0  # the number, or the param's index


@dataclass(frozen=True)
class Filter:
    index: int  # among the package's functions, and its filters
    function: Signature
    description: str
    by_plane: bool
    clips: tuple[Stream, ...]
    result: Stream | None
    bits: int | None
    bindings: tuple[Binding, ...]  # by tensor
    facts: tuple[str, ...]  # by param
    options: tuple[Option, ...]
    aspect: str
    edits: tuple[Edit, ...]

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def streams(self) -> tuple[Stream, ...]:
        return (*self.clips, self.result) if self.result else self.clips

    def sample_types(self) -> Iterator[tuple[DType, ...]]:
        """For each variant in which each stream has one type, those types."""
        for dtypes in map(self.function.dtypes_in, self.function.variants):
            by_stream = [{dtypes[picture.tensor.name] for picture in stream.pictures} for stream in self.streams]
            if all(len(each) == 1 for each in by_stream):
                yield tuple(each.pop() for each in by_stream)

    @property
    def chooses_type(self) -> bool:
        choices = set(self.sample_types())
        return len({choice[: len(self.clips)] for choice in choices}) < len(choices)


def _resizes(filter_: Filter) -> bool:
    first = filter_.clips[0].pictures[0]
    return filter_.result is not None and filter_.result.pictures[0].height_and_width != first.height_and_width


def _needs_properties(filter_: Filter) -> bool:
    """A param that frames would give does without them if it has a default, and so do the result's edits."""
    read = {option.index for option in filter_.options if option.property}
    read |= {index for index, fact in enumerate(filter_.facts) if fact in ("kr", "kb")}
    writes = any(binding.role == "property" for binding in filter_.bindings)
    return writes or any(filter_.function.params[index].default is None for index in read)


# What a host may lack: the words for it, and whether a filter needs it.
FEATURES: Mapping[str, tuple[str, Callable[[Filter], bool]]] = {
    "windows": ("neighbouring frames", lambda f: any(b.picture and b.picture.has_window for b in f.bindings)),
    "tables": ("arguments that are arrays", lambda f: any(b.role == "table" for b in f.bindings)),
    "properties": ("frame properties", _needs_properties),
    "resizing": ("results of another size", _resizes),
    "yuv": ("YUV or Gray clips", lambda f: any(stream.family in ("yuv", "gray") for stream in f.streams)),
    "required": ("arguments with no default", lambda f: any(option.required for option in f.options)),
}


def describe_filters(functions: Sequence[Signature], hosts: Sequence[Host]) -> tuple[Filter, ...]:
    filters = []
    for index, function in enumerate(functions):
        try:
            filters.append(_describe(index, function))
            for host in hosts:
                _check_names(filters[-1], host)
                _check_support(filters[-1], host)
        except Error as problem:
            raise Error(f"'{function.name}' can't be a video filter: {problem.message}", problem.hint) from None
    return tuple(filters)


def _describe(index: int, function: Signature) -> Filter:
    video = function.video or Video()
    clips, result = find_streams(function, video)
    by_plane = clips[0].pictures[0].layout == "each"
    bindings = {p.tensor.name: Binding("clip", at, p) for at, clip in enumerate(clips) for p in clip.pictures}
    bindings |= {p.tensor.name: Binding("result", 0, p) for p in (result.pictures if result else ())}

    tables = [tensor for tensor in function.inputs if tensor.name not in bindings]
    solved = options.solved_sizes(function, clips, tables)
    sizes = {size.name: at for at, size in enumerate(function.sizes)}
    for at, table in enumerate(tables):
        bindings[table.name] = Binding(
            "table", at, solved_size=sizes[solved[table.name]] if table.name in solved else -1
        )
    for name in (tensor.name for tensor in function.outputs):
        bindings.setdefault(name, Binding("property", property_name=dict(video.properties).get(name, name)))

    arguments = (
        *(options.table_option(function, function.inputs.index(table)) for table in tables),
        *options.size_options(function, clips, result, list(solved.values())),
        *options.param_options(function, video, clips, by_plane),
        *([Option("planes", "planes", is_list=True)] if by_plane else []),
    )
    return Filter(
        index=index,
        function=function,
        description=video.description,
        by_plane=by_plane,
        clips=clips,
        result=result,
        bits=video.bits,
        bindings=tuple(bindings[tensor.name] for tensor in function.inputs + function.outputs),
        facts=options.facts_of(function, video),
        options=arguments,
        aspect=video.aspect or guess_aspect(clips, result),
        edits=tuple(_edits(function, video)),
    )


def _edits(function: Signature, video: Video) -> Iterator[Edit]:
    yield from (Edit(name, "drop") for name in video.dropped)
    for name, value in video.assigned:
        if isinstance(value, str):
            yield Edit(name, "param", [param.name for param in function.params].index(value))
        else:
            yield Edit(name, "integer" if isinstance(value, int) else "real", value)


def _check_names(filter_: Filter, host: Host) -> None:
    names = [clip.name for clip in filter_.clips] + [option.name for option in filter_.options]
    reserved = [name for name in host.reserved_arguments if name != "format" or filter_.chooses_type]
    for name in names:
        if [*names, *reserved].count(name) > 1:
            raise Error(f"it would have two arguments named '{name}'", "rename yours")
    for name in (filter_.name, *names):
        if name.startswith("_"):
            raise Error(f"'{name}' starts with an underscore, and a filter's names can't", "rename it")


def _check_support(filter_: Filter, host: Host) -> None:
    choices = list(filter_.sample_types())
    if not any(all(dtype.value in host.sample_types for dtype in choice) for choice in choices):
        pairs = zip(filter_.streams, choices[0], strict=True) if choices else ()
        unfit = [
            f"'{s.pictures[0].tensor.name}' is {dtype}" for s, dtype in pairs if dtype.value not in host.sample_types
        ]
        found = unfit[0] if unfit else "the planes of a clip differ in type"
        raise Error(f"{found}, and {host.title}'s samples are {', '.join(host.sample_types)}", "declare one of those")
    for stream in filter_.streams:
        if (stream.planes or 0) > host.max_planes:
            name = stream.pictures[0].tensor.name
            raise Error(f"'{name}' has {stream.planes} channels, and {host.title} has {host.max_planes} planes at most")
    if host.most_clips is not None and len(filter_.clips) > host.most_clips:
        raise Error(f"it takes {len(filter_.clips)} clips, and {host.title} passes {host.most_clips} at most")
    for words, is_needed in map(FEATURES.__getitem__, host.lacks):
        if is_needed(filter_):
            raise Error(f"{host.title} has no {words}")
