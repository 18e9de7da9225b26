"""Runs one plan of `import` blocks in a private folder, and reads what the provider said of each."""

import json
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from policysvc.model.limits import MIB
from policysvc.preflight.probes import CALLERS_ACCOUNT
from policysvc.preflight.replies import Reply, read_replies
from policysvc.providers.generator.provider import LOCK_FILE
from policysvc.terraform.plan.model import Json
from policysvc.terraform.source.syntax import as_hcl

# After an interrupt, Terraform prints the answers that it has.
_GRACE_SECONDS = 5
# These would add arguments, select a state, or write a log that outlives the folder.
_UNWANTED = ("TF_CLI_ARGS", "TF_WORKSPACE", "TF_DATA_DIR", "TF_CLOUD_", "TF_LOG", "TF_ENCRYPTION", "TF_TEMP_LOG_PATH")
_READ_BY_TERRAFORM = re.compile(r"\.terraform|.*\.(tf|tofu|tfvars|tfstate|tfquery)(\.\w+)?$|terraform\.tfstate")


@dataclass(frozen=True, eq=False)
class Connection:
    """A provider configuration to ask through."""

    body: Json  # of its block, in Terraform's JSON syntax
    # The variables that the body reads, each as HCL. They may be secret, so they are never written to disk.
    # None leaves one to the environment's TF_VAR_.
    variables: Mapping[str, str | None]


class Question(NamedTuple):
    type: str
    import_id: str
    connection: Connection


@dataclass(frozen=True)
class Terraform:
    """A Terraform program, with the providers and the environment that it runs with."""

    program: str
    folder: Path  # an initialised one, whose providers are used and which is never written to
    environment: Mapping[str, str]
    data_folder: str = ".terraform"
    memory_mib: int | None = None  # for Terraform, and as much for its provider; only on Linux

    def ask(self, source: str, questions: Sequence[Question], seconds: float) -> list[Reply]:
        """Return a reply for each question. All are for the provider at `source`."""
        with tempfile.TemporaryDirectory(prefix="preflight-") as temporary:
            scratch = Path(temporary)
            connections = list(dict.fromkeys(question.connection for question in questions))
            self._prepare(scratch, source)
            (scratch / "providers.tf.json").write_text(_providers(source, connections), encoding="utf-8")
            (scratch / "imports.tf").write_text("".join(_imports(questions, connections)), encoding="utf-8")
            lines, failure = self._plan(scratch, self._environment(scratch, connections), seconds)
        asked = [
            (f"{kind}.p{number}", import_id, f"data.aws_caller_identity.c{connections.index(connection)}")
            for number, (kind, import_id, connection) in enumerate(questions)
        ]
        return read_replies(lines, asked, failure)

    def locked_version(self, source: str) -> str | None:
        found = re.search(r'^\s*version\s*=\s*"([^"]+)"', self._lock_of(source), re.MULTILINE)
        return found[1] if found else None

    def _lock_of(self, source: str) -> str:
        """Return only one provider's entry in the lock file, since Terraform would hash every provider listed."""
        file = self.folder / LOCK_FILE
        text = file.read_text(encoding="utf-8") if file.is_file() else ""
        found = re.search(rf'^provider "{re.escape(source)}" {{.*?^}}', text, re.MULTILINE | re.DOTALL | re.IGNORECASE)
        return f"{found[0]}\n" if found else ""

    def _prepare(self, scratch: Path, source: str) -> None:
        """Link the folder's providers and other files into `scratch`. A provider may name one, such as a kubeconfig."""
        for entry in self.folder.iterdir():
            if not _READ_BY_TERRAFORM.match(entry.name):
                (scratch / entry.name).symlink_to(entry.absolute())
        (scratch / LOCK_FILE).write_text(self._lock_of(source), encoding="utf-8")
        (scratch / ".terraform").mkdir()
        (scratch / ".terraform" / "providers").symlink_to((self.folder / self.data_folder / "providers").absolute())

    def _environment(self, scratch: Path, connections: Sequence[Connection]) -> dict[str, str]:
        kept = {name: value for name, value in self.environment.items() if not name.startswith(_UNWANTED)}
        given = {f"TF_VAR_{name}": text for each in connections for name, text in each.variables.items() if text}
        return kept | given | {"CHECKPOINT_DISABLE": "1", "TMPDIR": str(scratch / ".terraform")}

    def _plan(self, scratch: Path, environment: Mapping[str, str], seconds: float) -> tuple[list[str], str | None]:
        """Run the plan. Return what it printed, and why it did not end by itself, if so."""
        arguments = ["plan", "-json", "-lock=false", "-input=false", "-generate-config-out=.terraform/found.tf"]
        with tempfile.TemporaryFile(dir=scratch) as output:
            with process_group([self.program, *arguments], scratch, environment, output.fileno()) as process:
                if self.memory_mib:
                    _limit_memory(process.pid, self.memory_mib)
                try:
                    status = process.wait(max(seconds - _GRACE_SECONDS, seconds / 2))
                    failure = None if status in (0, 1) else "the probe was killed"
                except subprocess.TimeoutExpired:
                    failure = "the provider did not answer in time"
                    process.send_signal(signal.SIGINT)
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(min(_GRACE_SECONDS, seconds / 2))
            output.seek(0)
            return output.read().decode(errors="replace").splitlines(), failure


@contextmanager
def process_group(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], output: int
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a command in its own process group, and end the group, since Terraform's providers would outlive it."""
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
    ) as process:
        try:
            with _watchdog(process.pid, folder):
                yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def _watchdog(group: int, folder: Path) -> Iterator[None]:
    """End the group and remove the folder if this process dies, as it does when a job is cancelled."""
    script = 'read -r _; kill -s KILL -- "-$1"; sleep 1; rm -rf -- "$2"'
    command = ["/bin/sh", "-c", script, "sh", str(group), str(folder)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, env={"PATH": os.defpath}, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _limit_memory(pid: int, mib: int) -> None:
    """Limit the data of a process and its children. Go reserves far more address space than it uses."""
    # Only Unix has it.
    import resource

    with suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_DATA, (mib * MIB, mib * MIB))


def _providers(source: str, connections: Sequence[Connection]) -> str:
    variables = {
        name: {"sensitive": True} | ({"type": "any"} if text else {})
        for each in connections
        for name, text in each.variables.items()
    }
    blocks = [each.body | {"alias": f"c{number}"} for number, each in enumerate(connections)]
    document = {"terraform": {"required_providers": {"asked": {"source": source}}}, "provider": {"asked": blocks}}
    return json.dumps(document | ({"variable": variables} if variables else {}))


def _imports(questions: Sequence[Question], connections: Sequence[Connection]) -> Iterator[str]:
    callers = set()
    for number, (kind, import_id, connection) in enumerate(questions):
        alias = f"c{connections.index(connection)}"
        written = as_hcl(import_id).replace(CALLERS_ACCOUNT, f"${{data.aws_caller_identity.{alias}.account_id}}")
        yield f"import {{\n  to = {kind}.p{number}\n  id = {written}\n  provider = asked.{alias}\n}}\n"
        if CALLERS_ACCOUNT in import_id and alias not in callers:
            callers.add(alias)
            yield f'data "aws_caller_identity" "{alias}" {{\n  provider = asked.{alias}\n}}\n'
