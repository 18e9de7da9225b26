"""`policysvc diagnose`: explains a failed apply, as text or JSON. Neither quotes the log, which may hold secrets."""

import json
import re
from dataclasses import asdict, dataclass
from typing import IO, Any

import click

from policysvc.apply_log.failures import STRANGERS_NAME, Failure, failures_in, with_holders
from policysvc.apply_log.kinds import kind_of
from policysvc.apply_log.planned import completed
from policysvc.apply_log.transcript import LoggedError, Transcript, lines
from policysvc.inventory.inventory import Inventory
from policysvc.model.errors import BadInput, TooLarge
from policysvc.model.limits import MIB
from policysvc.render.terminal import plain
from policysvc.terraform.source.syntax import as_hcl

_ENDPOINT = r"(?:[\w.-]{1,253}|\[[\w:.%]{1,64}\]):\d{1,5}"
_RESET = re.compile(
    rf"(?:read|write) tcp[46]? (?P<local>{_ENDPOINT})->(?P<peer>{_ENDPOINT}): (?:read|write|wsarecv|wsasend): "
    "(?:connection reset by peer|broken pipe|An existing connection was forcibly closed)"
)

MAX_LOG_MIB = 256
HOW_TO_GET_ONE = "Save one with `terraform apply 2>&1 | tee apply.log`, or download the run's raw log."

MAX_LISTED = 20

_MASKED = re.compile(r"\*\*\*|<.*>|\.\.\.|REDACTED", re.IGNORECASE)


@dataclass(frozen=True)
class Reset:
    time: str | None
    local: str
    peer: str
    line: int

    @property
    def looks_like_proxy(self) -> bool:
        """Whether the peer's port is not 443, on which the clouds serve their APIs."""
        return not self.peer.endswith(":443")


def resets(text: str) -> list[Reset]:
    """List each connection that was cut once, at its first mention that has a time."""
    found: dict[tuple[str, str], Reset] = {}
    for line in lines(text, containing="tcp"):
        # TF_LOG=json keeps a provider's error in a field beside the message.
        fields = " ".join(map(str, line.record.values())) if line.record else line.text
        for match in _RESET.finditer(fields):
            known = found.get((match["local"], match["peer"]))
            if known is None or (line.time and not known.time):
                found[match["local"], match["peer"]] = Reset(line.time, match["local"], match["peer"], line.number)
    return list(found.values())


@dataclass(frozen=True)
class Diagnosis:
    failures: list[Failure]
    resets: list[Reset]
    other_errors: list[LoggedError]


def read_log(stream: IO[bytes]) -> str:
    data = stream.read(MAX_LOG_MIB * MIB + 1)
    if len(data) > MAX_LOG_MIB * MIB:
        raise TooLarge(f"The log is larger than {MAX_LOG_MIB} MiB. Give its end, as in `tail -c 100M`.")
    return data.decode(json.detect_encoding(data), "replace")


def diagnose(text: str, inventory: Inventory | None = None) -> Diagnosis:
    transcript, cut = Transcript(text), resets(text)
    if not transcript.is_from_terraform and not cut:
        raise BadInput(f"{_what_it_is(text)} {HOW_TO_GET_ONE}")
    failures = failures_in(transcript)
    if inventory:
        failures = with_holders(completed(failures, inventory), transcript)
    explained = {failure.address for failure in failures} - {None}
    others = [error for error in transcript.errors if error.address not in explained and kind_of(error) is None]
    return Diagnosis(failures, cut, others)


def _what_it_is(text: str) -> str:
    if not text.strip():
        return "The log is empty. Terraform writes its errors to standard error."
    if '"format_version"' in text[:200]:
        return "This is a plan or a state, not an apply log; a plan goes after --plan."
    return "This is not an apply log: no line of it is Terraform's. If it is compressed, unpack it."


def import_block(failure: Failure) -> str | None:
    if failure.address is None or failure.import_id is None:
        return None
    literal = as_hcl(failure.import_id)
    return f"import {{\n  to = {failure.address}\n  id = {literal}\n}}"


def as_json(diagnosis: Diagnosis) -> str:
    document: dict[str, Any] = {
        "failures": [
            {
                "address": failure.address,
                "cause": failure.cause,
                "kind": failure.kind.name,
                "rules": failure.kind.rules,
                "held_by": failure.held_by,
                "line": failure.line,
                "import_id": failure.import_id,
                "import_block": import_block(failure),
                "why_no_id": failure.why_no_id,
            }
            for failure in diagnosis.failures
        ],
        "resets": [asdict(reset) for reset in diagnosis.resets],
        "other_errors": [{"address": error.address, "line": error.line} for error in diagnosis.other_errors],
    }
    return json.dumps(document, indent=2)


def as_text(diagnosis: Diagnosis) -> str:
    sections = [_failure_text(failure) for failure in diagnosis.failures]
    if not sections:
        sections.append("No create in this log lost its response, or was refused for its name, key, region or account.")
    if diagnosis.resets:
        heading = "Connections that were cut. Ask the network team to look these up:"
        sections.append(_listing(heading, [_reset_text(reset) for reset in diagnosis.resets]))
    elif any(failure.cause == "lost_response" for failure in diagnosis.failures):
        sections.append("To learn which peer cuts the connection, set TF_LOG=TRACE and diagnose the next failed apply.")
    if diagnosis.other_errors:
        places = [f"line {error.line}  {error.address or ''}".rstrip() for error in diagnosis.other_errors]
        sections.append(_listing("Errors of other kinds, to read in the log:", places))
    return "\n\n".join(sections)


def _failure_text(failure: Failure) -> str:
    label = click.style(failure.kind.name.replace("_", " ").upper(), fg="red", bold=True)
    rows = [f"  cause    {failure.kind.meaning}"]
    if failure.held_by:
        rows.append(
            f"  holder   {failure.held_by}, unless that is in another region or account"
            if failure.held_by != failure.address
            else "  holder   The earlier object at this address"
        )
    if failure.why_no_id == STRANGERS_NAME:
        rows.append("  fix      If the object is in your account, import it; otherwise choose another name.")
    else:
        rows.append(f"  fix      {failure.kind.fix}")
    if failure.kind.rules:
        rows.append(f"  rule     Before an apply, this is judged by {', '.join(failure.kind.rules)}.")
    if failure.address is None:
        rows.append("  address  The log does not give it. With --plan, a create that matches the error is looked for.")
    if failure.import_id is None:
        if not failure.kind.no_id:
            rows.append(f"  id       The import id cannot be derived: {failure.why_no_id}.")
    elif _MASKED.search(failure.import_id):
        rows.append("  note     The log masks part of the id. Put the real value in its place.")
    if block := import_block(failure):
        rows += ["", block]
    elif failure.import_id:
        rows.append(f"  id       {failure.import_id}")
    return f"{label}  " + plain("\n".join([f"{failure.address or 'unknown address'} (line {failure.line})", *rows]))


def _reset_text(reset: Reset) -> str:
    proxy = " (not port 443, so probably a proxy)" if reset.looks_like_proxy else ""
    return f"{reset.time or 'time not logged'}  peer {reset.peer}{proxy}, from {reset.local}, line {reset.line}"


def _listing(heading: str, rows: list[str]) -> str:
    rest = [f"and {len(rows) - MAX_LISTED:,} more; --format json lists all"] if len(rows) > MAX_LISTED else []
    return plain("\n  ".join([heading, *rows[:MAX_LISTED], *rest]))
