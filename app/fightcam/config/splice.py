"""Changes values in YAML text by splicing, so that every other character stays as it was typed.

Loading and dumping would keep most comments, but not those beside a replaced value, nor a file that
holds nothing else, and it would respell values such as `password: 1e3`.
"""

import difflib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

Patch = Mapping[str, Any]
"""Like a JSON merge patch: mappings are merged, None removes a key, and lists of numbers are replaced."""

NOTHING = object()
"""In a patch: the key stays, with the value null."""


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def apply_patch(text: str, patch: Patch) -> str:
    """Applies a patch to valid YAML with \\n line ends. Comments inside a replaced value move above it."""
    ended = text if text.endswith("\n") or not text else text + "\n"
    root = YAML(typ="base", pure=True).compose(ended)
    if not isinstance(root, MappingNode):
        return ended + "".join(f"{line}\n" for line in _block(_without_removals(patch)))
    splices = sorted(_Editor(ended, root).mapping(root, patch), key=lambda splice: (splice.start, splice.end))
    for start, end, new in reversed(splices):
        ended = ended[:start] + new + ended[end:]
    return ended


def rename_keys(text: str, place: Sequence[str], names: Mapping[str, str]) -> str:
    """Renames keys in the mapping that `place` leads to. Values and comments stay where they are."""
    node = YAML(typ="base", pure=True).compose(text) if names else None
    for step in place:
        node = {key.value: value for key, value in _entries(node)}.get(step)
    for key, _ in reversed(_entries(node)):
        if key.value in names:
            text = text[: key.start_mark.index] + _key(names[key.value]) + text[key.end_mark.index :]
    return text


def _entries(node: Node | None) -> list[tuple[Node, Node]]:
    return node.value if isinstance(node, MappingNode) else []


class _Editor:
    def __init__(self, text: str, root: MappingNode) -> None:
        self._text = text
        self._root = root

    def mapping(self, node: MappingNode, patch: Patch) -> Iterator[_Splice]:
        for key, value in node.value:
            if key.value not in patch:
                continue
            new = patch[key.value]
            if isinstance(new, Mapping) and isinstance(value, MappingNode) and value.value:
                yield from self.mapping(value, new)
            elif isinstance(new, Sequence) and isinstance(value, SequenceNode) and not value.flow_style:
                yield from self._sequence(value, new)
            else:
                yield self._replace_entry(node, key, value, _without_removals({key.value: new}))
        present = {key.value for key, _ in node.value}
        if added := _without_removals({key: new for key, new in patch.items() if key not in present}):
            yield self._add_entries(node, added)

    def _replace_entry(self, parent: MappingNode, key: Node, value: Node, entry: Patch) -> _Splice:
        start = key.start_mark.index
        end = _last(value if _is_typed(value) else key).end_mark.index
        if not parent.flow_style:
            return self._replace_lines(start, end, (key, value), _block(entry))
        if not entry and (comma := re.compile(r"\s*,").match(self._text, end)):
            end = comma.end()
        indent = " " * key.start_mark.column
        comments = "".join(f" {text}\n{indent}" for _, text in self._comments(start, end, (key, value)))
        return _Splice(start, end, comments + _flow(entry)[1:-1])

    def _add_entries(self, node: MappingNode, entries: Patch) -> _Splice:
        if node.flow_style:
            at = self._text.index("{", node.start_mark.index) + 1
            return _Splice(at, at, _flow(entries)[1:-1] + (", " if node.value else ""))
        if node is self._root:  # below any commented-out keys of the last section
            at = self._line_start(node.end_mark.index)
        else:
            at = self._line_end(_last(node).end_mark.index) + 1
        return _Splice(at, at, _indented(_block(entries), node.value[0][0].start_mark.column))

    def _sequence(self, node: SequenceNode, new: Sequence[Any]) -> Iterator[_Splice]:
        """The splices that turn a block list into `new`. Unchanged items keep their comments."""
        wanted = [_flow(item) for item in new]
        matcher = difflib.SequenceMatcher(a=[_flow(_numbers(item)) for item in node.value], b=wanted)
        dashes = [self._dash_before(item) for item in node.value]
        column = dashes[0] - self._line_start(dashes[0])
        for kind, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            if kind == "equal":
                continue
            lines = [f"- {item}" for item in wanted[new_from:new_to]]
            for index in range(old_from, old_to):
                item = node.value[index]
                yield self._replace_lines(dashes[index], _last(item).end_mark.index, (item,), lines[:1])
                del lines[:1]
            if old_to:
                at = self._line_end(_last(node.value[old_to - 1]).end_mark.index) + 1
            else:
                at = self._line_start(dashes[0])
            yield _Splice(at, at, _indented(lines, column))

    def _dash_before(self, item: Node) -> int:
        dashes = re.finditer(r"^ *(-)\s", self._text[: item.start_mark.index], re.MULTILINE)
        return max(dash.start(1) for dash in dashes)

    def _replace_lines(self, start: int, end: int, nodes: Sequence[Node], lines: list[str]) -> _Splice:
        """Replaces whole lines. The comment on the first stays on the first."""
        first, last = self._line_start(start), self._line_end(end)
        comments = self._comments(start, last, nodes)
        if lines and comments and comments[0][0] < self._line_end(start):
            at, comment = comments.pop(0)
            before = self._text[start:at]
            lines = [lines[0] + before[len(before.rstrip()) :] + comment, *lines[1:]]
        return _Splice(first, last + 1, _indented([text for _, text in comments] + lines, start - first))

    def _comments(self, start: int, end: int, nodes: Sequence[Node]) -> list[tuple[int, str]]:
        outside = list(self._text[start:end])
        for scalar in (scalar for node in nodes for scalar in _scalars(node)):
            for index in range(scalar.start_mark.index, scalar.end_mark.index):
                outside[index - start] = "x"
        return [(start + found.start(), found[0]) for found in re.finditer(r"#.*", "".join(outside))]

    def _line_start(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1

    def _line_end(self, index: int) -> int:
        return self._text.index("\n", index)


def _children(node: Node) -> list[Node]:
    return [child for pair in node.value for child in pair] if isinstance(node, MappingNode) else node.value


def _last(node: Node) -> Node:
    """The node in which `node`'s text ends: a block's own end lies beyond the comments that follow it."""
    if not isinstance(node, MappingNode | SequenceNode) or node.flow_style:
        return node
    return _last([child for child in _children(node) if _is_typed(child)][-1])


def _is_typed(node: Node) -> bool:
    """Whether a node has text. The parser places an omitted value at whatever comes next."""
    return bool(node.end_mark.index > node.start_mark.index)


def _scalars(node: Node) -> list[Node]:
    if isinstance(node, ScalarNode):
        return [node]
    return [scalar for child in _children(node) for scalar in _scalars(child)]


def _numbers(node: Node) -> Any:
    return float(node.value) if isinstance(node, ScalarNode) else [_numbers(item) for item in node.value]


def _without_removals(patch: Patch) -> Patch:
    cleaned = {key: _without_removals(new) if isinstance(new, Mapping) else new for key, new in patch.items()}
    return {key: new for key, new in cleaned.items() if new not in (None, {})}


def _block(entries: Patch) -> list[str]:
    lines = []
    for key, value in entries.items():
        if isinstance(value, Mapping):
            lines += [f"{_key(key)}:", *(f"  {line}" for line in _block(value))]
        elif isinstance(value, tuple | list) and isinstance(value[0][0], tuple | list):  # one polygon a line
            lines += [f"{_key(key)}:", *(f"  - {_flow(item)}" for item in value)]
        else:
            lines.append(f"{_key(key)}: {_flow(value)}")
    return lines


def _flow(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "null" if value is NOTHING else json.dumps(value)


def _key(key: str) -> str:
    if re.fullmatch(r"[A-Za-z][\w-]*", key):
        return key
    quoted = json.dumps(key, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in quoted)


def _indented(lines: list[str], column: int) -> str:
    return "".join(f"{' ' * column}{line}\n" for line in lines)
