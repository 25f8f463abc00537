"""Reads a spec's `video` section, and points at its faults."""

from collections.abc import Iterable

from aotpack.compiler.language.document import Items, Node, Table
from aotpack.compiler.language.source import Span, SpecError
from aotpack.interface.video import Video, VideoError, parse_video


def read_video(node: Node, inputs: Iterable[str], params: Iterable[str], outputs: Iterable[str]) -> Video:
    try:
        return parse_video(_plain(node), list(inputs), list(params), list(outputs))
    except VideoError as fault:
        raise SpecError(_span(node, fault), fault.message, fault.hint) from None


def _plain(node: Node) -> object:
    if isinstance(node, Table):
        return {key.value: _plain(value) for key, value in node.entries}
    return [_plain(item) for item in node.items] if isinstance(node, Items) else node.value


def _span(node: Node, fault: VideoError) -> Span:
    key = node
    for step in fault.place:
        if isinstance(node, Table):
            by_key = {entry[0].value: entry for entry in node.entries}
            key, node = by_key.get(str(step)) or next(by_key[each] for each in by_key if each.lower() == step)
        elif isinstance(node, Items):
            node = node.items[int(step)]
    return key.span if fault.in_key else node.span
