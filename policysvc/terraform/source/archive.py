"""Reads a tar.gz of source into memory. Nothing is written to disk, so no path or link can reach it."""

import gzip
import json
import posixpath
import tarfile
import zlib
from bisect import bisect_left
from functools import cached_property
from typing import IO, cast

from policysvc.model.errors import BadInput
from policysvc.model.limits import MIB, Limits
from policysvc.terraform.source.files import MAX_DATA_FILE_MIB, MODULE_MANIFEST, is_terraform_file, require_within
from policysvc.terraform.source.values import Unsupported

MAX_LINK_HOPS = 40
MAX_PATH_LENGTH = 4096
# The header of an archive that holds only what evaluation asked for. It lists those paths, present or not.
ASKED_PATHS = "POLICYSVC.asked"
# The header that names the folder from which a report's paths start, since an archive may hold more than that folder.
REPOSITORY = "POLICYSVC.repository"


class _Unzipped:
    """Counts what gunzip gives, headers and padding included."""

    def __init__(self, stream: IO[bytes], limits: Limits) -> None:
        self._gzip = gzip.GzipFile(fileobj=stream, mode="rb")
        self._limits = limits
        self._size = 0

    def read(self, size: int) -> bytes:
        chunk = self._gzip.read(size)
        self._size += len(chunk)
        require_within(self._limits, size=self._size)
        return chunk


class ArchiveFiles:
    """The `Files` of a tar.gz archive."""

    def __init__(self, stream: IO[bytes], limits: Limits) -> None:
        self._contents: dict[str, bytes] = {}
        self._links: dict[str, str | None] = {}  # None for one that points out of the archive
        self._folders: dict[str, set[str]] = {}
        self._sizes: dict[str, int] = {}
        self._paths: set[str] = set()
        self._asked: set[str | None] | None = None
        self.repository = "/"
        try:
            self._load(_Unzipped(stream, limits), limits)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, TypeError, RecursionError):
            raise BadInput(
                "The source is not a whole tar.gz archive. Make one with `tar -czf source.tar.gz -C DIR .`"
            ) from None

    def _load(self, unzipped: _Unzipped, limits: Limits) -> None:
        size = 0
        with tarfile.open(fileobj=cast(IO[bytes], unzipped), mode="r|") as archive:
            for count, member in enumerate(archive, 1):
                size += max(member.size, 0)
                require_within(limits, size=size, files=count)
                self._add(archive, member)
            if asked := archive.pax_headers.get(ASKED_PATHS):
                self._asked = set(map(inside_archive, json.loads(asked)))
            self.repository = inside_archive(archive.pax_headers.get(REPOSITORY, ".")) or "/"
        # The checksum comes last, and only it shows that the archive is whole.
        while unzipped.read(MIB):
            pass

    def _add(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        path = inside_archive(member.name)
        if path is None or len(member.linkname) > MAX_PATH_LENGTH:
            raise BadInput(
                "The source archive has a path that leads out of it. "
                "Make it from the top folder, with `tar -czf source.tar.gz -C DIR .`"
            )
        folder, name = posixpath.split(path)
        if member.issym():
            self._links[path] = None if member.linkname.startswith("/") else f"{folder}/{member.linkname}"
        elif member.islnk():
            self._links[path] = inside_archive(member.linkname)
        elif not member.isfile():
            return
        else:
            self._add_file(archive, member, path)
        self._paths.add(path)
        if is_terraform_file(name):
            self._folders.setdefault(folder, set()).add(name)

    def _add_file(self, archive: tarfile.TarFile, member: tarfile.TarInfo, path: str) -> None:
        """Keep a file if it is Terraform's own or small text, since an expression can read nothing else."""
        self._links.pop(path, None)
        self._contents.pop(path, None)
        self._sizes[path] = member.size
        is_needed = is_terraform_file(posixpath.basename(path)) or path.endswith(f"/{MODULE_MANIFEST}")
        if (is_needed or member.size <= MAX_DATA_FILE_MIB * MIB) and (stream := archive.extractfile(member)):
            content = stream.read()
            if is_needed or b"\0" not in content:
                self._contents[path] = content

    def real_path(self, path: str) -> str | None:
        pending, real, hops = path.split("/")[::-1], "", 0
        while pending:
            part = pending.pop()
            if part == "..":
                if not real:
                    return None
                real = real.rpartition("/")[0]
            elif part not in ("", "."):
                real = f"{real}/{part}"
                if real in self._links:
                    target, real, hops = self._links[real], "", hops + 1
                    if target is None or hops > MAX_LINK_HOPS:
                        return None
                    pending += target.split("/")[::-1]
                elif len(real) > MAX_PATH_LENGTH:
                    return None
        return real or "/"

    def names(self, folder: str) -> list[str]:
        return list(self._folders.get(folder, ()))

    def entries(self, folder: str) -> list[str] | None:
        self._require_packed(folder)
        start = folder.rstrip("/")
        # "0" is the character after "/".
        inside = self._in_order[bisect_left(self._in_order, f"{start}/") : bisect_left(self._in_order, f"{start}0")]
        return list({path[len(start) + 1 :].partition("/")[0] for path in inside}) or None

    @cached_property
    def _in_order(self) -> list[str]:
        return sorted(self._paths)

    @cached_property
    def bytes_held(self) -> int:
        return sum(map(len, self._contents.values())) + sum(map(len, self._paths))

    def size(self, path: str) -> int | None:
        self._require_packed(path)
        return self._sizes.get(path)

    def _require_packed(self, path: str) -> None:
        """Refuse a path that was not sent. If it looked absent, `fileexists` and `try(file(...))` would be wrong."""
        if self._asked is not None and path not in self._asked and path not in self._sizes:
            raise Unsupported("it reads a file that was not sent; a check without --url would settle it")

    def read(self, path: str) -> bytes | None:
        return self._contents.get(self.real_path(path) or "")


def inside_archive(name: str) -> str | None:
    """Return a member's name as an absolute path, or None if it is not within the archive."""
    path = posixpath.normpath(name)
    if path.startswith("/") or path.partition("/")[0] == ".." or len(path) > MAX_PATH_LENGTH:
        return None
    return posixpath.normpath(f"/{path}")
