"""The blocks in one folder's files, with override files applied. A block is read when it is first asked for."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from policysvc.model.location import Location
from policysvc.terraform.source.blocks import json_outlines, native_outlines
from policysvc.terraform.source.syntax import (
    Attribute,
    Block,
    Outline,
    SourceText,
    SyntaxFault,
    block_name,
    provider_alias,
)

_OVERRIDE = re.compile(r"(?:^|[/_])override\.(?:tf|tofu)(?:\.json)?$")
_TOO_DEEP = "it is nested too deeply"
Header = tuple[str, ...]  # a block's kind, then its labels


class _Entry(NamedTuple):
    outline: Outline
    file: SourceText
    overrides: bool


class UnreadText(NamedTuple):
    """Text that could not be read as blocks."""

    file: str
    reason: str
    text: str | None = None  # None if the file could not be read at all

    def may_hold(self, *words: str) -> bool:
        return self.text is None or all(word in self.text for word in words)


def files_in_effect(names: Iterable[str], *, for_opentofu: bool = True) -> list[str]:
    """Return the files that are loaded, in order. Terraform ignores `.tofu` files, and OpenTofu their `.tf` twins."""
    present = set(names)
    tofu_files = {name for name in present if name.endswith((".tofu", ".tofu.json"))}
    ignored = {re.sub(r"\.tofu(\.json)?$", r".tf\1", name) for name in tofu_files} if for_opentofu else tofu_files
    return sorted(present - ignored, key=lambda name: (bool(_OVERRIDE.search(name)), name))


class Folder:
    """The top-level blocks of one folder, by their headers."""

    def __init__(self, files: Iterable[SourceText | UnreadText]) -> None:
        self._entries: dict[Header, list[_Entry]] = {}
        self._blocks: dict[Header, Block | None] = {}
        self._unread: list[UnreadText] = []
        for file in files:
            if isinstance(file, UnreadText):
                self._unread.append(file)
            else:
                self._scan(file)

    def _scan(self, file: SourceText) -> None:
        """Index a file's blocks. Those before a fault are kept."""
        is_json, overrides = file.name.endswith(".json"), bool(_OVERRIDE.search(file.name))
        last_line = 1
        try:
            for outline in json_outlines(file) if is_json else native_outlines(file):
                self._entries.setdefault((outline.kind, *outline.labels), []).append(_Entry(outline, file, overrides))
                last_line = 1 if is_json else outline.location.line
        except (SyntaxFault, RecursionError) as fault:
            self._note_unread(file, fault, file.text.split("\n", last_line - 1)[-1])

    def _note_unread(self, file: SourceText, fault: Exception, text: str) -> None:
        offset, cause = (fault.offset, fault.cause) if isinstance(fault, SyntaxFault) else (0, _TOO_DEEP)
        # Text that is not HCL from its first character cannot be searched for words.
        self._unread.append(UnreadText(file.name, file.report(file.location(offset), cause), text if offset else None))

    def _read(self, entry: _Entry) -> Block | None:
        try:
            return entry.outline.read()
        except (SyntaxFault, RecursionError) as fault:
            self._note_unread(entry.file, fault, entry.file.text)
            return None

    def _may_be_overridden(self, *words: str) -> bool:
        return any(_OVERRIDE.search(unread.file) and unread.may_hold(*words) for unread in self._unread)

    def why_unread(self, kind: str) -> str | None:
        return next((unread.reason for unread in self._unread if unread.may_hold(kind)), None)

    def headers(self, kind: str) -> list[Header]:
        return [header for header in self._entries if header[0] == kind]

    def unnamed_blocks(self, kind: str) -> list[Block]:
        return list(filter(None, map(self._read, self._entries.get((kind,), ()))))

    def locate(self, header: Header) -> Location | None:
        entries = self._entries.get(header)
        return entries[0].outline.location if entries else None

    def block(self, header: Header) -> Block | None:
        if header not in self._blocks:
            found = None
            for entry in self._entries.get(header, ()):
                block = self._read(entry)
                if block is None:
                    found = None
                    break
                found = _overridden(found, block) if found and entry.overrides else found or block
            self._blocks[header] = None if self._may_be_overridden(*header) else found
        return self._blocks[header]

    @cached_property
    def providers(self) -> list[Block]:
        found: dict[tuple[Header, str | None], Block] = {}
        for header, entries in self._entries.items():
            for entry in entries if header[0] == "provider" else ():
                if block := self._read(entry):
                    key = (header, provider_alias(block))
                    found[key] = _overridden(found[key], block) if key in found and entry.overrides else block
        return [block for (header, _), block in found.items() if not self._may_be_overridden(*header)]

    @cached_property
    def settings(self) -> list[Block]:
        """The `terraform` blocks, those of override files last."""
        return self.unnamed_blocks("terraform")

    @cached_property
    def locals(self) -> dict[str, Attribute]:
        return self._read_locals()

    def _read_locals(self) -> dict[str, Attribute]:
        found: dict[str, Attribute] = {}
        for entry in self._entries.get(("locals",), ()):
            if block := self._read(entry):
                found |= block.attributes
        return {name: attribute for name, attribute in found.items() if not self._may_be_overridden("locals", name)}


def _overridden(base: Block, override: Block) -> Block:
    """Apply an override block: arguments are replaced one by one, and nested blocks kind by kind."""
    new_kinds = {block_name(block) for block in override.blocks}
    replaced = new_kinds | set(override.attributes)  # in JSON, a nested block is read as an attribute
    attributes = {name: attribute for name, attribute in base.attributes.items() if name not in new_kinds}
    kept = tuple(block for block in base.blocks if block_name(block) not in replaced)
    return replace(base, attributes=attributes | override.attributes, blocks=kept + override.blocks)
