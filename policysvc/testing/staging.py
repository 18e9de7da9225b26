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
from policysvc.policy.opa.binary import opa_binary, opa_environment
from policysvc.policy.rego.parser import capabilities_without, explain_forbidden
from policysvc.policy.sets.policy_set import PolicySet
from policysvc.terraform.plan.model import Json

_STAGED_NAME = re.compile(r"(?:[\w./-]*/)?own_(\d+)\.rego")
_CAPABILITIES = "capabilities"  # with no suffix, so that it is not part of the bundle


@dataclass(frozen=True)
class StagedSet:
    """A copy of a set in a temporary folder.

    The files have numbers for names, since a bundle's manifest reads names as patterns.
    """

    root: Path
    folder: Path
    texts: Mapping[str, str]
    forbidden: Collection[str]  # built-in functions

    def run(self, command: str, *arguments: str, document: Json | None = None) -> "subprocess.CompletedProcess[str]":
        timeout = f"--timeout={Limits.from_environment().policy_timeout_seconds}s"
        options = ["--format=json", timeout, f"--capabilities=./{_CAPABILITIES}", "--bundle", "."]
        return subprocess.run(
            [opa_binary().absolute(), command, *options, *arguments],
            cwd=self.root,
            env=opa_environment(),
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
        message = (done.stderr or done.stdout).strip().replace("\t", "  ")
        return PolicyError(self.in_own_terms(explain_forbidden(message, self.forbidden)))


@contextmanager
def staged(
    policies: PolicySet,
    texts: Mapping[str, str],
    v0_files: Collection[str],
    data: Json,
    forbidden: Collection[str] = (),
) -> Iterator[StagedSet]:
    files = {f"own_{number}.rego": text for number, text in enumerate(texts.values())}
    versions = {f"*own_{number}.rego": 0 for number, file in enumerate(texts) if file in v0_files}
    files |= {f"library_{number}.rego": text for number, text in enumerate(policies.library.texts.values())}
    files |= {
        ".manifest": json.dumps({"rego_version": 1, "file_rego_versions": versions}),
        "data.json": json.dumps(data),
        _CAPABILITIES: capabilities_without(forbidden),
    }
    with tempfile.TemporaryDirectory(prefix="policysvc-") as root:
        for name, text in files.items():
            Path(root, name).write_text(text, encoding="utf-8")
        yield StagedSet(Path(root), policies.folders[0], texts, forbidden)
