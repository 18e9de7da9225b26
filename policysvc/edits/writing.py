"""Turns an edit of one argument into lines of the user's file, in that file's own style."""

import re
from collections.abc import Callable, Mapping
from functools import cache

from policysvc.inventory.model import Resource
from policysvc.model.location import Location
from policysvc.model.patch import Change
from policysvc.terraform.source.syntax import Attribute, Block
from policysvc.terraform.source.tree import Source

_OPENS_BLOCK = re.compile(r"\{\s*(?:(?:#|//).*)?\s*")
_ONE_LINE_BLOCK = re.compile(r"\{\s*(?P<body>.*?)\s*\}(?P<comment>[ \t]*(?:(?:#|//)[^\r\n]*)?)\s*")
_HEADER = re.compile(r'\ufeff?(?P<indent>[ \t]*)(?:[^{"]|"(?:[^"\\]|\\.)*")*')
_LINE = re.compile(r".*\n|.+")


def root_block_of(resource: Resource) -> Location | None:
    """Return the root module's block that leads to the resource."""
    *calls, root = resource.module.lineage()
    header = ("module", calls[-1].call.name) if calls else resource.block.header
    return root.call.source.locate(*header) if root.call.source else None


class SourceWriter:
    """Writes edits as changed lines. A method gives None if the text is not the user's HCL, or is oddly laid out."""

    def __init__(self, source: Source | None, is_public: Callable[[Change], bool]) -> None:
        self._is_public = is_public
        self._source = source
        self._lines = cache(self._read)

    def set(self, block: Block, name: str, value: str, below: tuple[str, ...] = ()) -> Change | None:
        """Set an argument. A new one goes first in the block, or after the last of `below`.

        A patch quotes the lines on either side, so it goes further down if those may not be shown.
        """
        if name in block.attributes:
            return self.replace(block.attributes[name], value)
        lines = self._lines(block.location.file)
        if not lines or not (header := _HEADER.match(first := lines[block.location.line - 1])):
            return None
        ending, rest = "\r\n" if lines[0].endswith("\r\n") else "\n", first[header.end() :]
        indent = header["indent"] + "  "
        added = [f"{indent}{line}{ending}" for line in f"{name} = {value}".split("\n")]
        if one_line := not _OPENS_BLOCK.fullmatch(rest) and _ONE_LINE_BLOCK.fullmatch(rest):
            body = [ending, f"{indent}{one_line['body']}{ending}"] if one_line["body"] else []
            closing = f"{header['indent']}}}{one_line['comment']}{ending}"
            return self._change(block.location, 1, [f"{header[0]}{{{ending}", *added, *body, closing])
        if not _OPENS_BLOCK.fullmatch(rest):
            return None
        anchors = [block.attributes[key] for key in below if key in block.attributes]
        line = max((_last_line(each) for each in anchors if each.location.file == block.location.file), default=0)

        def after(line: int) -> Change | None:
            at = Location(block.location.file, (line or block.location.line) + 1)
            # A blank line keeps `terraform fmt` from aligning it with its neighbours.
            is_followed = "".join(lines[at.line - 1 : at.line]).strip() not in ("", "}")
            return self._change(at, 0, [*[ending] * bool(line), *added, *[ending] * is_followed])

        ends = (_last_line(each) for each in block.attributes.values() if each.location.file == block.location.file)
        # A comment that opens after a value may go on below it.
        later = sorted(end for end in ends if end > line and "/*" not in lines[end - 1])
        changes = filter(None, map(after, [line, *later]))
        return next(filter(self._is_public, changes), None)

    def replace(self, attribute: Attribute, value: str) -> Change | None:
        lines = self._lines(attribute.location.file)[attribute.location.line - 1 : _last_line(attribute)]
        text = "".join(lines)
        old, new = (each.replace("\n", "\r\n") if "\r\n" in text else each for each in (attribute.text, value))
        start = text.find(old, text.find("="))
        if start < 0:
            return None
        return self._change(
            attribute.location, len(lines), _LINE.findall(text[:start] + new + text[start + len(old) :])
        )

    def copy(self, block: Block, values: Mapping[str, str]) -> Change | None:
        """Put after a top-level block its copy, with these arguments first and in place of its own."""
        lines, start = self._lines(block.location.file), block.location.line - 1
        end = next((number for number in range(start + 1, len(lines)) if lines[number].rstrip() == "}"), None)
        header = _HEADER.match(lines[start]) if lines else None
        if end is None or not header or header["indent"] or not _OPENS_BLOCK.fullmatch(lines[start][header.end() :]):
            return None
        replaced = [attribute for name, attribute in block.attributes.items() if name in values]
        if any(attribute.location.file != block.location.file for attribute in block.attributes.values()):
            return None
        gone = {number for each in replaced for number in range(each.location.line - 1, _last_line(each))}
        kept = [lines[number] for number in range(start + 1, end) if number not in gone]
        ending, width = "\r\n" if lines[0].endswith("\r\n") else "\n", max(map(len, values))
        own = [f"  {name:{width}} = {value}{ending}" for name, value in values.items()]
        gap = [ending] * bool(kept and kept[0].strip())
        added = [ending, header[0].lstrip("\ufeff") + "{" + ending, *own, *gap, *kept, "}" + ending]
        return self._change(Location(block.location.file, end + 1), 1, ["}" + ending, *added])

    def add_blocks(self, beside: Location, blocks: str) -> Change | None:
        """Add top-level blocks at the end of a file or, if that may not be shown, before the block `beside`."""
        lines = self._lines(beside.file)
        if not lines:
            return None
        ending = "\r\n" if lines[0].endswith("\r\n") else "\n"
        added = [line + ending for line in blocks.split("\n")]
        last = Location(beside.file, len(lines))
        at_end = self._change(last, 1, [lines[-1].rstrip("\r\n") + ending, *[ending] * bool(lines[-1].strip()), *added])
        can_precede = re.match(r"\s*(resource|module)\b", lines[beside.line - 1])
        before = self._change(beside, 0, [*added, ending]) if can_precede else None
        # Ending the last line would put two such patches in each other's way.
        changes = (at_end, before) if lines[-1].endswith("\n") else (before, at_end)
        return next(filter(self._is_public, filter(None, changes)), None)

    def remove(self, attribute: Attribute) -> Change | None:
        lines = self._lines(attribute.location.file)[attribute.location.line - 1 : _last_line(attribute)]
        stands_alone = lines and "{" not in lines[0].partition("=")[0]
        return self._change(attribute.location, len(lines), []) if stands_alone else None

    def _change(self, at: Location, count: int, added: list[str]) -> Change | None:
        lines = self._lines(at.file)
        start, end = at.line - 1, at.line - 1 + count
        # Lines that stay the same, as in a long map, are left out.
        while start < end and added and lines[start] == added[0]:
            start, added = start + 1, added[1:]
        while start < end and added and lines[end - 1] == added[-1]:
            end, added = end - 1, added[:-1]
        before, after = "".join(lines[max(start - 1, 0) : start]), "".join(lines[end : end + 1])
        change = Change(at.file, start + 1, tuple(lines[start:end]), tuple(added), before, after)
        text = "".join((at.file, before, *change.removed, *added, after))
        # Such text would not survive a terminal, or was not UTF-8 in the file.
        return change if re.sub(r"\r?\n|[\t\ufeff]", "", text).isprintable() and "\ufffd" not in text else None

    def _read(self, file: str) -> list[str]:
        source = self._source
        content = (
            source.content(file) if source and source.can_be_patched(file) and not file.endswith(".json") else None
        )
        return _LINE.findall((content or b"").decode(errors="replace"))


def _last_line(attribute: Attribute) -> int:
    return attribute.location.line + attribute.text.count("\n")


def attributes_at(block: Block, path: str) -> list[Attribute]:
    name, _, rest = path.partition(".")
    if name in block.attributes:
        return [block.attributes[name]]
    return [found for nested in block.blocks if nested.kind == name for found in attributes_at(nested, rest)]
