"""Runs the `opa` program on a policy set as its author wrote it, so that lines and names are the author's own."""

import json
import re
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from policysvc.model.errors import PolicyError
from policysvc.model.limits import Limits
from policysvc.policy.opa.binary import opa_binary
from policysvc.policy.sets.policy_set import PolicySet
from policysvc.terraform.plan.model import Json

_STAGED_NAME = re.compile(r"(?:[\w./-]*/)?own_(\d+)\.rego")


@dataclass(frozen=True)
class StagedSet:
    """A copy of a set in a temporary folder.

    The files have numbers for names, since a bundle's manifest reads names as patterns.
    """

    root: Path
    folder: Path
    texts: Mapping[str, str]

    def run(self, command: str, *arguments: str, document: Json | None = None) -> "subprocess.CompletedProcess[str]":
        timeout = f"--timeout={Limits.from_environment().policy_timeout_seconds}s"
        return subprocess.run(
            [opa_binary().absolute(), command, "--format=json", timeout, "--bundle", ".", *arguments],
            cwd=self.root,
            input=json.dumps(document),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )

    def own_file(self, staged_name: str) -> str | None:
        """Return the author's name for a staged file, or None for a file of the library."""
        match = _STAGED_NAME.fullmatch(staged_name)
        return list(self.texts)[int(match[1])] if match else None

    def line(self, staged_name: str, number: int) -> str:
        file = self.own_file(staged_name)
        return self.texts[file].split("\n")[number - 1].strip() if file else ""

    def in_own_terms(self, message: str) -> str:
        return _STAGED_NAME.sub(lambda match: str(self.folder / list(self.texts)[int(match[1])]), message)

    def failure(self, done: "subprocess.CompletedProcess[str]") -> PolicyError:
        return PolicyError(self.in_own_terms((done.stderr or done.stdout).strip().replace("\t", "  ")))


@contextmanager
def staged(policies: PolicySet, texts: Mapping[str, str], v0_files: Collection[str], data: Json) -> Iterator[StagedSet]:
    files = {f"own_{number}.rego": text for number, text in enumerate(texts.values())}
    versions = {f"*own_{number}.rego": 0 for number, file in enumerate(texts) if file in v0_files}
    files |= {f"library_{number}.rego": text for number, text in enumerate(policies.library.texts.values())}
    files |= {
        ".manifest": json.dumps({"rego_version": 1, "file_rego_versions": versions}),
        "data.json": json.dumps(data),
    }
    with tempfile.TemporaryDirectory(prefix="policysvc-") as root:
        for name, text in files.items():
            Path(root, name).write_text(text, encoding="utf-8")
        yield StagedSet(Path(root), policies.folders[0], texts)
