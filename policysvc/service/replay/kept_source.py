"""The part of a source that judging looked at, and a source made of only that part."""

import json
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field

from policysvc.terraform.plan.model import ConfiguredModule, Plan
from policysvc.terraform.source.files import MODULE_MANIFEST, DataFiles, Files
from policysvc.terraform.source.mounts import MountedFiles
from policysvc.terraform.source.tree import Source, SourceModule
from policysvc.terraform.source.values import Unsupported


@dataclass
class KeptSource:
    """Answers what the archive was asked. State, `.tfvars` and keys are never asked for, and so never kept."""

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
        """With every module of the plan, since other rules may look at more. Fetched ones are listed as installed."""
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
    """The plan's modules whose source is there, callers first."""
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
