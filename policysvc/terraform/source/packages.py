"""A published version of a module, held in memory, and whether a plan could have been made from it.

Only what a plan is sure to show is compared. To rule out the true version would leave another to be believed.
"""

import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from io import BytesIO
from typing import Any, Self

from policysvc.model.errors import BadInput, TooLarge
from policysvc.model.limits import Limits
from policysvc.terraform.plan.expressions import constant, is_constant, traversals
from policysvc.terraform.plan.model import Json
from policysvc.terraform.source.archive import ArchiveFiles
from policysvc.terraform.source.files import require_within
from policysvc.terraform.source.folder import Folder, Header, UnreadText, files_in_effect
from policysvc.terraform.source.module_source import is_local
from policysvc.terraform.source.syntax import Attribute, Block, SourceText, provider_alias

LIMITS = Limits(max_source_mib=64, max_source_files=10_000)

_LISTED_KINDS = ("resource", "data", "module", "variable", "output")
_META_ARGUMENTS = {"count", "for_each", "provider", "providers", "depends_on", "source", "version"}
_READS_FILES = re.compile(rb"file\w*\s*\(")
_PLAIN_STRING = re.compile(r'"([ !#&-\[\]-~]*)"')  # ASCII, with no escape or template
_BARE_REFERENCE = re.compile(r"(?:var|local)\.[\w-]+")


class NotFetched(Exception):
    """A module was not fetched. The text follows "module.NAME is not installed, and", and says what would help."""

    def __init__(self, reason: str, *, is_expected: bool = False) -> None:
        """Set `is_expected` if nothing went wrong, as with a registry that the operator has not allowed."""
        super().__init__(reason)
        self.is_expected = is_expected


class DownloadFailed(NotFetched):
    """The module could have been read, had its server worked or its ref stayed in place."""


@dataclass(frozen=True, eq=False)
class Package:
    """The files of one version of a module."""

    version: str
    files: ArchiveFiles
    top: str  # the folder that the registry names as the module
    commit: str = ""  # if it came from git
    dated: int | None = None  # when the commit or tag was made, if a ref that can move led to it

    @classmethod
    def unpack(cls, version: str, content: bytes, subdir: str) -> Self:
        try:
            files = ArchiveFiles(_zip_as_tar(content) if content.startswith(b"PK") else BytesIO(content), LIMITS)
        except TooLarge:
            raise too_large(version) from None
        except (BadInput, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
            raise DownloadFailed(
                f"version {version} is not a sound tar.gz or zip archive; publishing it as one would settle it"
            ) from None
        return cls(version, files, "/").published_as(version, subdir)

    def published_as(self, version: str, subdir: str) -> Self:
        top = _only_folder(self.files, subdir)
        if top is None:
            raise NotFetched(f"version {version} lacks the folder that its registry names; check how it was published")
        return replace(self, version=version, top=top)

    def folder(self, path: str) -> Folder:
        """Read a folder for comparing. Its faults are not reported, since the version may not be the plan's."""
        return Folder(self._text(posixpath.join(path, name)) for name in files_in_effect(self.files.names(path)))

    def _text(self, path: str) -> SourceText | UnreadText:
        content = self.files.read(path)
        if content is None:
            return UnreadText(path, "it cannot be read")
        return SourceText(path, content.decode("utf-8-sig", "replace"), lambda _, cause: cause)


def too_large(version: str) -> NotFetched:
    return NotFetched(
        f"version {version} unpacks to over {LIMITS.max_source_mib} MiB or {LIMITS.max_source_files:,} files; "
        "a smaller module would settle it"
    )


def _only_folder(files: ArchiveFiles, pattern: str) -> str | None:
    """Return the one folder that a pattern matches. Registries write `//*` for an archive's only top folder."""
    folder = ""
    for part in posixpath.normpath(f"./{pattern}").split("/"):
        if part != ".":
            names = [name for name in files.entries(folder) or () if fnmatchcase(name, part)]
            if len(names) != 1:
                return None
            folder = f"{folder}/{names[0]}"
    return files.real_path(folder)


def _zip_as_tar(content: bytes) -> BytesIO:
    packed = BytesIO()
    with zipfile.ZipFile(BytesIO(content)) as source, tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar:
        entries = [entry for entry in source.infolist() if not entry.is_dir()]
        require_within(LIMITS, size=sum(entry.file_size for entry in entries), files=len(entries))
        for entry in entries:
            member = tarfile.TarInfo(entry.filename)
            member.size = entry.file_size
            with source.open(entry) as stream:
                tar.addfile(member, stream)
    packed.seek(0)
    return packed


class CandidateVersion:
    """A version, with what one check has read of it."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.folder = cache(package.folder)

    def folders(self, subdir: str, config: Json) -> Iterator[tuple[Folder, Json]]:
        """Yield the folders of the module and its relative modules, each with its part of the plan's configuration."""
        return ((self.folder(real) if real else Folder(()), module) for real, module in self._paths(subdir, config))

    def _paths(self, subdir: str, config: Json) -> Iterator[tuple[str | None, Json]]:
        files = self.package.files
        pending = [(f"{self.package.top}/{subdir}", config)]
        for path, module in pending:
            real = files.real_path(path)
            yield real, module
            for call in (module.get("module_calls") or {}).values():
                if real and is_local(source := str(call.get("source"))):
                    pending.append((posixpath.join(real, source.replace("\\", "/")), call.get("module") or {}))

    def agrees(self, subdir: str, config: Json) -> bool:
        folders = list(self.folders(subdir, config))
        return all(_has_the_blocks(*each) for each in folders) and all(_has_the_arguments(*each) for each in folders)

    def has_blocks(self, subdir: str, config: Json) -> bool:
        """Return whether the module has any block that a plan lists. Without one, `agrees` has compared nothing."""
        folder, _ = next(self.folders(subdir, config))
        return any(map(folder.headers, _LISTED_KINDS))

    def has_the_providers(self, subdir: str, config: Json, providers_of: Callable[[Json], list[Json]]) -> bool:
        """Return whether it has the provider blocks with settings that `providers_of` finds in the plan's modules."""
        return all(
            folder.why_unread("provider") or any(_is_the_provider(block, planned) for block in folder.providers)
            for folder, module in self.folders(subdir, config)
            for planned in providers_of(module)
        )

    def content(self, subdir: str, config: Json) -> object:
        """Return a value that two commits share only if the module is the same. One that reads files may read any."""
        files = self.package.files
        paths = [f"{real}/{name}" for real, _ in self._paths(subdir, config) for name in files.names(real or "")]
        texts = {path: files.read(path) for path in paths}
        return self.package.commit if any(_READS_FILES.search(text or b"") for text in texts.values()) else texts


def _is_the_provider(block: Block, planned: Json) -> bool:
    settings = {name: attribute for name, attribute in block.attributes.items() if name != "alias"}
    is_named = (*block.labels, provider_alias(block)) == (planned.get("name"), planned.get("alias"))
    return is_named and _block_agrees(replace(block, attributes=settings), planned)


def _planned(config: Json) -> dict[Header, Json]:
    modes = {"managed": "resource", "data": "data"}
    resources = (each for each in config.get("resources") or () if each["mode"] in modes)
    planned: dict[Header, Json] = {(modes[each["mode"]], each["type"], each["name"]): each for each in resources}
    for kind, section in (("module", "module_calls"), ("variable", "variables"), ("output", "outputs")):
        planned |= {(kind, name): each for name, each in (config.get(section) or {}).items()}
    return planned


def _has_the_blocks(folder: Folder, config: Json) -> bool:
    planned, written = set(_planned(config)), {header for kind in _LISTED_KINDS for header in folder.headers(kind)}
    # A plan lists the data sources inside `check` blocks among the others.
    return written <= planned and all(
        folder.why_unread(kind) or (kind == "data" and folder.headers("check")) for kind, *_ in planned - written
    )


def _has_the_arguments(folder: Folder, config: Json) -> bool:
    return all(
        _block_agrees(block, each) for header, each in _planned(config).items() if (block := folder.block(header))
    )


def _block_agrees(block: Block, planned: Json) -> bool:
    written = block.attributes
    if any(attribute.location.file.endswith(".json") for attribute in written.values()):
        return True  # there, a nested block looks like an argument, and a template like a string
    if block.kind == "variable":
        default = planned.get("default")
        return default is None or ("default" in written and _agrees(written["default"], {"constant_value": default}))
    if block.kind == "output":
        return "value" not in written or _agrees(written["value"], planned.get("expression"))
    if block.kind == "module" and not _calls_the_same(written, planned):
        return False
    expressions = planned.get("expressions") or {}
    meta = {name: planned[key] for name in ("count", "for_each") if (key := f"{name}_expression") in planned}
    nested = {each.kind for each in block.blocks}
    return set(written) - _META_ARGUMENTS <= set(expressions) and all(
        _agrees(written[name], expression) if name in written else name in nested
        for name, expression in (expressions | meta).items()
    )


def _calls_the_same(written: dict[str, Attribute], call: Json) -> bool:
    source, planned = _PLAIN_STRING.fullmatch(written["source"].text if "source" in written else ""), call.get("source")
    if source and isinstance(planned, str) and _relative_folder(source[1]) != _relative_folder(planned):
        return False
    if "version" not in written:
        return not call.get("version_constraint")
    version = _PLAIN_STRING.fullmatch(written["version"].text)
    return not version or version[1].replace(" ", "") == str(call.get("version_constraint", "")).replace(" ", "")


def _relative_folder(source: str) -> str | None:
    return posixpath.normpath(source.replace("\\", "/")) if is_local(source) else None


def _agrees(attribute: Attribute, expression: Any) -> bool:
    text, references = attribute.text, traversals(expression)
    if any(str(step) not in text for reference in references for step in reference[:2] if isinstance(step, str)):
        return False
    if _BARE_REFERENCE.fullmatch(text):
        return not is_constant(expression) and all(".".join(map(str, each)) == text for each in references)
    string, value = _PLAIN_STRING.fullmatch(text), constant(expression)
    if string and isinstance(value, str):
        return string[1] == value
    return text not in ("true", "false") or not isinstance(value, bool) or value == (text == "true")
