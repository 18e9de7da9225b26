"""What is kept of a run: its plan, and the part of its source that judging read. It is redacted, then encrypted."""

import hmac
import json
import os
import posixpath
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from policysvc.inventory.inventory import Inventory
from policysvc.model.limits import MIB
from policysvc.model.report import Report
from policysvc.model.run import Run
from policysvc.pipeline import Checked
from policysvc.redaction.copies import RedactedCopy
from policysvc.terraform.plan.model import ConfiguredModule, Json, Plan
from policysvc.terraform.source.files import MODULE_MANIFEST, DataFiles, Files
from policysvc.terraform.source.mounts import MountedFiles
from policysvc.terraform.source.tree import Source, SourceModule
from policysvc.terraform.source.values import Unsupported

MAX_RUN_MIB = 64  # before compression
_FORMAT = b"\x01"
_NONCE_BYTES = 12


@dataclass
class KeptSource:
    """The files that judging read. It never reads state, `.tfvars` or keys, so those are never kept."""

    root: str
    links: dict[str, str | None] = field(default_factory=dict)
    folders: dict[str, list[str]] = field(default_factory=dict)
    listings: dict[str, list[str] | None] = field(default_factory=dict)
    sizes: dict[str, int | None] = field(default_factory=dict)
    texts: dict[str, str | None] = field(default_factory=dict)

    def open(self) -> Source:
        return Source(self, self.root, "/")

    def real_path(self, path: str) -> str | None:
        return self.links.get(path, _normal(path))

    def names(self, folder: str) -> list[str]:
        return self.folders.get(folder, [])

    def entries(self, folder: str) -> list[str] | None:
        if folder not in self.listings:
            raise Unsupported("it reads a folder that was not kept")
        return self.listings[folder]

    def size(self, path: str) -> int | None:
        if path not in self.sizes:
            raise Unsupported("it reads a file that was not kept")
        return self.sizes[path]

    def read(self, path: str) -> bytes | None:
        text = self.texts.get(_normal(path))
        return None if text is None else text.encode()


class NotingSource(Source):
    def __init__(self, files: Files, root_path: str, top: str, workspace: str | None = None) -> None:
        super().__init__(files, root_path, top, workspace)
        self._kept = KeptSource(root_path)
        self._files = _NotingFiles(files, self._kept)
        self.data_files = DataFiles(self._files, root_path, top)

    def kept(self, plan: Plan) -> KeptSource:
        """Return what was read, and every module of the plan, since other rules may look at more."""
        installed = []
        for call, module in modules_in(plan, self):
            path = _normal(posixpath.join(self._root_path, module.path))
            mounted = self._files.find(path)
            if mounted and len(mounted[0].versions) > 1:  # no one text stands for several versions
                self._kept.folders[path] = []
                continue
            self.folder(path)
            installed.append({"Key": call.key, "Dir": module.path})
        self._kept.texts[posixpath.join(self._root_path, MODULE_MANIFEST)] = json.dumps({"Modules": installed})
        return self._kept


def modules_in(plan: Plan, source: Source) -> Iterator[tuple[ConfiguredModule, SourceModule]]:
    """Yield the plan's modules whose source is there, callers first."""
    source.read_as_planned(plan)
    found: dict[str, SourceModule] = {}
    for call in plan.configured_modules:
        caller = found.get(call.parent.path) if call.parent else None
        module = caller.child(call.name) if caller else None if call.parent else source.root
        if isinstance(module, SourceModule):
            found[call.path] = module
            yield call, module


class _NotingFiles(MountedFiles):
    def __init__(self, own: Files, kept: KeptSource) -> None:
        super().__init__(own)
        self._kept = kept

    def real_path(self, path: str) -> str | None:
        real = super().real_path(path)
        if real != _normal(path):
            self._kept.links[path] = real
        return real

    def names(self, folder: str) -> list[str]:
        return self._kept.folders.setdefault(folder, super().names(folder))

    def entries(self, folder: str) -> list[str] | None:
        return self._kept.listings.setdefault(folder, super().entries(folder))

    def size(self, path: str) -> int | None:
        return self._kept.sizes.setdefault(path, super().size(path))

    def read(self, path: str) -> bytes | None:
        content = super().read(path)
        self._kept.texts[_normal(path)] = None if content is None else content.decode("utf-8-sig", "replace")
        return content


def _normal(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


@dataclass(frozen=True)
class KeptRun:
    plan: Json
    source: KeptSource | None
    run: Run
    ledger_answer: Json
    revision: str
    blocking_rules: list[str]  # as if nothing had been approved
    unchecked_rules: list[str]

    @classmethod
    def of(cls, checked: Checked) -> Self:
        subject = checked.subject
        # Both come first, since working them out may read more of the source and find more secrets.
        answer, inventory = subject.estate_matches, subject.inventory
        source = subject.source.kept(subject.plan) if isinstance(subject.source, NotingSource) else None
        # A secret name keeps its length and kinds of character, which the cloud limits.
        names = set(filter(None, map(inventory.names.name, inventory.resources)))
        redaction = RedactedCopy(subject.plan, subject.secrets, subject.facts.secret_names(), names)
        free_text = {
            name: redaction.in_value(getattr(subject.run, name)) for name in ("message", "details", "environment")
        }
        return cls(
            redaction.plan,
            source and replace(source, texts=redaction.in_source(source.texts)),
            replace(subject.run, preflight={}, **free_text),
            redaction.in_value(answer),
            checked.report.revision,
            blocking_rules(checked.report),
            sorted({rule for entry in checked.report.unchecked for rule in entry.rules}),
        )

    def matches(self, _: Inventory) -> Mapping[str, Mapping[str, Any]]:
        """Return what the ledger answered when the run was judged."""
        return self.ledger_answer

    def sealed(self, secret: bytes) -> bytes | None:
        """Return the run compressed and encrypted, or None if it is too large."""
        document = vars(self) | {"source": self.source and vars(self.source), "run": asdict(self.run)}
        text = json.dumps(document, separators=(",", ":")).encode()
        if len(text) > MAX_RUN_MIB * MIB:
            return None
        nonce = os.urandom(_NONCE_BYTES)
        return _FORMAT + nonce + _cipher(secret).encrypt(nonce, zlib.compress(text), _FORMAT)

    @classmethod
    def unsealed(cls, content: bytes, secret: bytes) -> Self | None:
        """Decrypt a run, or return None if it was kept under another secret."""
        nonce, encrypted = content[1 : 1 + _NONCE_BYTES], content[1 + _NONCE_BYTES :]
        try:
            document = json.loads(zlib.decompress(_cipher(secret).decrypt(nonce, encrypted, _FORMAT)))
        except InvalidTag:
            return None
        source = document["source"] and KeptSource(**document["source"])
        run = Run(**document["run"] | {"preflight": document["ledger_answer"].get("preflight", {})})
        return cls(**document | {"source": source, "run": run})


def blocking_rules(report: Report) -> list[str]:
    return sorted({finding.rule for finding in report.findings if finding.blocks or finding.approval})


def _cipher(secret: bytes) -> AESGCM:
    return AESGCM(hmac.digest(secret, b"policysvc kept runs", "sha256"))
