"""Shows fetched modules where `terraform init` would have put them.

If several versions of a module fit the plan, only what they have in common is known.
"""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, TypeVar

from policysvc.model.location import Location
from policysvc.terraform.source.files import Files
from policysvc.terraform.source.folder import Folder, Header, UnreadText
from policysvc.terraform.source.syntax import (
    Attribute,
    Block,
    Deferred,
    Disputed,
    Expression,
    SourceText,
    block_name,
    parsed,
)
from policysvc.terraform.source.values import Unsupported

if TYPE_CHECKING:
    from policysvc.terraform.source.packages import CandidateVersion

# Told what the versions differ in, once a fact needs it; answers with the reason why that fact is unknown.
Dispute = Callable[[str], str]

T = TypeVar("T")


class SharedFolder(Folder):
    """What several versions of a folder have in common. `files` are the newest version's."""

    def __init__(self, files: Iterable[SourceText | UnreadText], older: Sequence[Folder], dispute: Dispute) -> None:
        super().__init__(files)
        self._older = older
        self._dispute = dispute
        self._shared: dict[Header, Block | None] = {}

    def block(self, header: Header) -> Block | None:
        if header not in self._shared:
            newest, name = super().block(header), ".".join(header).removeprefix("resource.")
            older = [block for folder in self._older if (block := folder.block(header))]
            if newest and len(older) < len(self._older):
                self._dispute(name)
                newest = None
            self._shared[header] = newest and self._block(name, [newest, *older])
        return self._shared[header]

    @cached_property
    def locals(self) -> dict[str, Attribute]:
        versions = [self._read_locals(), *(folder.locals for folder in self._older)]
        return {name: self._attribute("local", name, versions, own.location) for name, own in versions[0].items()}

    @cached_property
    def settings(self) -> list[Block]:
        newest = self.unnamed_blocks("terraform")
        if any(len(folder.settings) != len(newest) for folder in self._older):
            return [self._block("terraform", [block, replace(block, attributes={}, blocks=())]) for block in newest]
        versions = zip(newest, *(folder.settings for folder in self._older), strict=True)
        return [self._block("terraform", alike) for alike in versions]

    def _block(self, name: str, versions: Sequence[Block]) -> Block:
        newest, written = versions[0], [block.attributes for block in versions]
        keys = dict.fromkeys(key for attributes in written for key in attributes)
        attributes = {key: self._attribute(name, key, written, newest.location) for key in keys}
        nested: list[Block] = []
        for kind in dict.fromkeys(block_name(each) for block in versions for each in block.blocks):
            lists = [[each for each in block.blocks if block_name(each) == kind] for block in versions]
            if len({tuple(map(_shape, blocks)) for blocks in lists}) == 1:
                nested += [self._block(f"{name}.{kind}", alike) for alike in zip(*lists, strict=True)]
            else:
                for_each = Attribute(Deferred(self._disputing(f"{name}.{kind}")), "", newest.location)
                nested.append(Block("dynamic", (kind,), {"for_each": for_each}, (), newest.location))
        return replace(newest, attributes=attributes, blocks=tuple(nested))

    def _attribute(self, owner: str, name: str, versions: Sequence[Mapping[str, Attribute]], at: Location) -> Attribute:
        written = [attributes[name] for attributes in versions if name in attributes]
        is_in_all, by_text = len(written) == len(versions), {each.text: each for each in written}
        if is_in_all and len(by_text) == 1:
            return written[0]

        def settle() -> Expression:
            # Layout and comments do not count. Trees are compared as text, since Python holds that 1 == True.
            if is_in_all and len({repr(parsed(each.expression)) for each in by_text.values()}) == 1:
                return parsed(written[0].expression)
            return self._disputing(f"{owner}.{name}")()

        return Attribute(Deferred(cache(settle)), written[0].text, written[0].location if name in versions[0] else at)

    def _disputing(self, what: str) -> Callable[[], Expression]:
        return lambda: Disputed(self._dispute(what))


def _shape(block: Block) -> tuple[str, str | None]:
    iterator = block.attributes.get("iterator") if block.kind == "dynamic" else None
    return block.kind, iterator.text if iterator else None


def wiring(folder: Folder) -> set[str]:
    """Return how a folder configures and passes providers. No part of that can be left unknown by itself."""
    found = {_written(block) for block in folder.providers}
    for header in (header for kind in ("resource", "data", "ephemeral", "module") for header in folder.headers(kind)):
        block = folder.block(header)
        chosen = block.attributes.get("providers" if header[0] == "module" else "provider") if block else None
        found.add(f"{header} {''.join(chosen.text.split()) if chosen else ''}")
    return found


def _written(block: Block) -> str:
    arguments = sorted((name, attribute.text) for name, attribute in block.attributes.items())
    return repr((block.kind, block.labels, arguments, [_written(each) for each in block.blocks]))


@dataclass(frozen=True)
class Mount:
    """The versions that a call may have used, newest first."""

    versions: "Sequence[CandidateVersion]"
    dispute: "Dispute"

    @property
    def files(self) -> Files:
        return self.versions[0].package.files

    def older_folders(self, path: str) -> list[Folder]:
        return [version.folder(real) if real else Folder(()) for version, real in self._in_older(path)]

    def agreed(self, path: str, ask: Callable[[Files, str], T]) -> T:
        answer = ask(self.files, path)
        for version, real in self._in_older(path):
            if real is None or ask(version.package.files, real) != answer:
                raise Unsupported(self.dispute("a file that an expression reads"))
        return answer

    def _in_older(self, path: str) -> "Iterator[tuple[CandidateVersion, str | None]]":
        relative = posixpath.relpath(path, self.versions[0].package.top)
        for version in self.versions[1:]:
            yield version, version.package.files.real_path(f"{version.package.top}/{relative}")


class MountedFiles:
    """A source's own `Files`, with fetched modules mounted among them."""

    def __init__(self, own: Files) -> None:
        self._own = own
        self.mounts: dict[str, Mount] = {}

    def find(self, path: str) -> tuple[Mount, str] | None:
        """Return the mount that holds a path, and the path inside it."""
        point = path if self.mounts else ""
        while point and point not in self.mounts:
            point = point.rpartition("/")[0]
        return (self.mounts[point], path[len(point) :] or "/") if point else None

    def real_path(self, path: str) -> str | None:
        real = self._own.real_path(path)
        if real is None or (found := self.find(real)) is None:
            return real
        mount, inside = found
        followed = mount.files.real_path(inside)
        return followed and (real.removesuffix(inside) + followed).rstrip("/")

    def names(self, folder: str) -> list[str]:
        found = self.find(folder)
        return found[0].files.names(found[1]) if found else self._own.names(folder)

    def read(self, path: str) -> bytes | None:
        found = self.find(path)
        return found[0].files.read(found[1]) if found else self._own.read(path)

    def entries(self, folder: str) -> list[str] | None:
        if found := self.find(folder):
            return found[0].agreed(found[1], lambda files, at: sorted(files.entries(at) or ())) or None
        return self._own.entries(folder)

    def size(self, path: str) -> int | None:
        """Return a file's size. An expression asks this before it reads, so the versions are compared here."""
        if found := self.find(path):
            return found[0].agreed(found[1], lambda files, at: (files.size(at), files.read(at)))[0]
        return self._own.size(path)
