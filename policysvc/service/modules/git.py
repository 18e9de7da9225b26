"""Reads modules with the `git` program. Nothing is checked out, so no hook, filter or submodule can run."""

import os
import re
import signal
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from requests.utils import DEFAULT_CA_BUNDLE_PATH

from policysvc.model.limits import MIB
from policysvc.service.retry import Deadline, retry
from policysvc.terraform.source.module_source import GitAddress
from policysvc.terraform.source.packages import LIMITS, DownloadFailed, Package, too_large

MAX_DOWNLOAD_MIB = 16
CALL_SECONDS = 30
_RETRY_SECONDS = 3
_PASSED_ON = ("path", "http_proxy", "https_proxy", "all_proxy", "no_proxy")
_OPTIONS = (
    "http.followRedirects=false",
    "fetch.unpackLimit=1",  # what comes stays one file, which the limit on a file's size then bounds
    "maintenance.auto=false",
    "core.hooksPath=/dev/null",
)
_LINK, _SUBMODULE = b"120000", b"160000"
_LFS_POINTER = b"version https://git-lfs."
# What git prints is never quoted, since it may hold the operator's token or a server's own text.
_CAUSES = {
    rb"git: (command )?not found": "the service has no `git` program; installing it would settle it",
    rb"error: 30\d": "it redirects, which is not followed; the address that it leads to would settle it",
    rb"Host key verification": "its SSH host key is not known; check the known hosts in POLICYSVC_GIT_CONFIG",
    rb"certificate": "its certificate is not trusted; its CA in POLICYSVC_CA_BUNDLE would settle it",
    rb"bad config|unable to read config": "git cannot read the file that POLICYSVC_GIT_CONFIG names; mend it",
    rb"not our ref|unadvertised|Needed a single revision": "it has no such commit; a new plan would settle it",
    rb"not found|Authentication|could not read (Username|Password)|denied|error: 40\d|not appear to be a git": (
        "it is not there, or was refused; check that the credentials in POLICYSVC_GIT_CONFIG may read it"
    ),
}


class _Unexplained(DownloadFailed):
    """git failed for no known reason, so another try may succeed."""


class Git:
    """A thread-safe client for git servers. Its methods raise NotFetched."""

    def __init__(self, config: Path | None, ca_bundle: Path | None) -> None:
        self._config = config
        self._ca_bundle = ca_bundle

    def resolve(self, address: GitAddress) -> dict[str, str]:
        """Return the ids of what the ref may mean, by full name. A tag and a branch can share a name."""
        ref = address.ref.removeprefix("refs/")
        names = [f"refs/tags/{ref}", f"refs/heads/{ref.removeprefix('origin/')}", f"refs/{ref}"]
        narrowing, names = ([], ["HEAD"]) if ref == "HEAD" else (["--heads", "--tags"], names)
        with self._repository(address) as repository:
            listed = repository.ask("ls-remote", *narrowing, "--", address.url, *names).decode(errors="replace")
        return {name: id for id, name in re.findall(r"(?m)^([0-9a-f]{40})\t(.+)$", listed) if name in names}

    def package(self, address: GitAddress, id: str) -> Package:
        """Download a commit or an annotated tag. No server resolves a short id, so that takes the whole history."""
        wanted = (
            ["--depth=1", "--", address.url, id] if len(id) == 40 else ["--", address.url, "+refs/heads/*:refs/h/*"]
        )
        with self._repository(address) as repository:
            repository.run("init", "--bare", "--template=")
            repository.ask("fetch", "--no-tags" if len(id) == 40 else "--tags", "--no-recurse-submodules", *wanted)
            commit = repository.run("rev-parse", "--verify", f"{id}^{{commit}}").decode().strip()
            headers = repository.run("cat-file", "-p", id).partition(b"\n\n")[0]
            dated = re.search(rb"(?m)^(?:committer|tagger) .*> (\d{1,12}) ", headers)
            files = Package.unpack(commit[:12], repository.archive(commit), "").files
        return Package(commit[:12], files, "/", commit, int(dated[1]) if dated else None)

    @contextmanager
    def _repository(self, address: GitAddress) -> "Iterator[_Repository]":
        with TemporaryDirectory(prefix="policysvc-git-", ignore_cleanup_errors=True) as home:
            environment = {name: value for name, value in os.environ.items() if name.lower() in _PASSED_ON} | {
                "HOME": home,
                "GIT_DIR": f"{home}/repository",
                "GIT_CONFIG_NOSYSTEM": "1",
                "GIT_CONFIG_GLOBAL": str(self._config or os.devnull),
                "GIT_ALLOW_PROTOCOL": "https:http:ssh",
                "GIT_TERMINAL_PROMPT": "0",
                "GIT_NO_REPLACE_OBJECTS": "1",
                "GIT_ALLOC_LIMIT": f"{2 * LIMITS.max_source_mib}m",  # a small pack can unpack to any size
            }
            if self._ca_bundle:
                roots = Path(home, "roots.pem")
                roots.write_bytes(Path(DEFAULT_CA_BUNDLE_PATH).read_bytes() + b"\n" + self._ca_bundle.read_bytes())
                environment["GIT_SSL_CAINFO"] = str(roots)
            yield _Repository(address, Path(home), environment)


class _Repository:
    """An empty, temporary repository, for one request to a server."""

    def __init__(self, address: GitAddress, home: Path, environment: dict[str, str]) -> None:
        self._address = address
        self._home = home
        self._environment = environment
        self._deadline = Deadline(CALL_SECONDS)

    def ask(self, *arguments: str) -> bytes:
        """Run a command that calls the server, with retries."""
        return retry(partial(self.run, *arguments), (_Unexplained,), Deadline(_RETRY_SECONDS))

    def run(self, *arguments: str, given: bytes = b"", max_mib: int | None = None) -> bytes:
        """Run git and return its output. No file that it writes, that output included, can grow past `max_mib`."""
        limit = MAX_DOWNLOAD_MIB if max_mib is None else max_mib
        options = [word for option in _OPTIONS for word in ("-c", option)]
        command = ["/bin/sh", "-c", f'ulimit -f {limit * MIB // 512} && exec git "$@"', "sh", *options, *arguments]
        failed = f"{self._address} could not be read"
        with TemporaryFile() as output, TemporaryFile() as errors:
            # In a session of its own, ssh has no terminal to ask on, and git's helpers can be ended with it.
            with subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                cwd=self._home,
                env=self._environment,
                start_new_session=True,
            ) as process:
                try:
                    process.communicate(given, self._deadline.remaining)
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)
                    raise DownloadFailed(f"{failed} in {CALL_SECONDS} s; a new run would settle it") from None
            output.seek(0)
            errors.seek(0)
            if process.returncode == 0:
                return output.read()
            printed = errors.read(MIB)
        sizes = (each.stat().st_size for each in self._home.glob("repository/objects/pack/*"))
        if process.returncode == -signal.SIGXFSZ or any(size >= limit * MIB for size in sizes):
            raise DownloadFailed(f"{failed}: it is larger than {limit} MiB; a smaller repository would settle it")
        for pattern, cause in _CAUSES.items():
            if re.search(pattern, printed):
                raise DownloadFailed(f"{failed}: {cause}")
        raise _Unexplained(f"{failed}: git failed; a new run would settle it once that server is back")

    def archive(self, commit: str) -> bytes:
        """Pack a commit as a tar.gz. `git archive` would obey the repository's .gitattributes."""
        listed = self.run("ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]
        entries = [(*fields.split(), path) for fields, _, path in (line.partition(b"\t") for line in listed)]
        blobs = [(id, int(size)) for mode, _, id, size, _ in entries if mode != _SUBMODULE and size.isdigit()]
        if len(entries) > LIMITS.max_source_files or sum(size for _, size in blobs) > LIMITS.max_source_mib * MIB:
            raise too_large(commit[:12])
        asked = b"".join(id + b"\n" for id, _ in blobs)
        contents = BytesIO(self.run("cat-file", "--batch", given=asked, max_mib=2 * LIMITS.max_source_mib))
        packed = BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar:
            for mode, _, _, size, path in entries:
                member, content = tarfile.TarInfo(os.fsdecode(path)), None
                if mode != _SUBMODULE and size.isdigit():
                    contents.readline()
                    content = contents.read(int(size) + 1)[:-1]
                if content is None or content.startswith(_LFS_POINTER):
                    # What Terraform had here is unknown, as behind a link that leads out. It must not look absent.
                    member.type, member.linkname = tarfile.SYMTYPE, "/"
                elif mode == _LINK:
                    member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(content)
                else:
                    member.size = len(content)
                tar.addfile(member, BytesIO(content) if content and member.isfile() else None)
        return packed.getvalue()
