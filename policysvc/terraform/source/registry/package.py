"""One published version of a module, held in memory."""

import posixpath
import tarfile
import zipfile
import zlib
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from io import BytesIO
from typing import Self

from policysvc.model.errors import BadInput, TooLarge
from policysvc.model.limits import Limits
from policysvc.terraform.source.archive import ArchiveFiles
from policysvc.terraform.source.files import require_within
from policysvc.terraform.source.folder import Folder, Lost, files_in_effect
from policysvc.terraform.source.text import SourceText

LIMITS = Limits(max_source_mib=64, max_source_files=10_000)


class NotFetched(Exception):
    """Its text follows "module.NAME is not installed, and", and says what would settle it."""

    def __init__(self, reason: str, *, is_expected: bool = False) -> None:
        """It `is_expected` if nothing went wrong, as with a registry that the operator has not allowed."""
        super().__init__(reason)
        self.is_expected = is_expected


class DownloadFailed(NotFetched):
    """The module could have been read, had its server worked or its ref stayed in place."""


@dataclass(frozen=True, eq=False)
class Package:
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
        """For comparing. Its faults are not reported, since the version may not be the plan's."""
        return Folder(self._text(posixpath.join(path, name)) for name in files_in_effect(self.files.names(path)))

    def _text(self, path: str) -> SourceText | Lost:
        content = self.files.read(path)
        if content is None:
            return Lost(path, "it cannot be read")
        return SourceText(path, content.decode("utf-8-sig", "replace"), lambda _, cause: cause)


def too_large(version: str) -> NotFetched:
    return NotFetched(
        f"version {version} unpacks to over {LIMITS.max_source_mib} MiB or {LIMITS.max_source_files:,} files; "
        "a smaller module would settle it"
    )


def _only_folder(files: ArchiveFiles, pattern: str) -> str | None:
    """Registries write `//*` for an archive whose one top folder has the version in its name."""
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
