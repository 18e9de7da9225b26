"""A diagnosis as text or JSON. Neither quotes the log, which may hold secrets."""

import json
import re
from dataclasses import asdict
from typing import Any

import click

from policysvc.render.terminal import plain
from policysvc.terraform.source.literals import as_hcl
from policysvc.tools.diagnose.diagnosis import Diagnosis
from policysvc.tools.diagnose.log import STRANGERS_NAME, Failure
from policysvc.tools.diagnose.resets import Reset

MAX_LISTED = 20

_MASKED = re.compile(r"\*\*\*|<.*>|\.\.\.|REDACTED", re.IGNORECASE)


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
    sections = [_failure(failure) for failure in diagnosis.failures]
    if not sections:
        sections.append("No create in this log lost its response, or was refused for its name, key, region or account.")
    if diagnosis.resets:
        heading = "Connections that were cut. Ask the network team to look these up:"
        sections.append(_listing(heading, [_reset(reset) for reset in diagnosis.resets]))
    elif any(failure.cause == "lost_response" for failure in diagnosis.failures):
        sections.append("To learn which peer cuts the connection, set TF_LOG=TRACE and diagnose the next failed apply.")
    if diagnosis.other_errors:
        places = [f"line {error.line}  {error.address or ''}".rstrip() for error in diagnosis.other_errors]
        sections.append(_listing("Errors of other kinds, to read in the log:", places))
    return "\n\n".join(sections)


def _failure(failure: Failure) -> str:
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


def _reset(reset: Reset) -> str:
    proxy = " (not port 443, so probably a proxy)" if reset.looks_like_proxy else ""
    return f"{reset.time or 'time not logged'}  peer {reset.peer}{proxy}, from {reset.local}, line {reset.line}"


def _listing(heading: str, rows: list[str]) -> str:
    rest = [f"and {len(rows) - MAX_LISTED:,} more; --format json lists all"] if len(rows) > MAX_LISTED else []
    return plain("\n  ".join([heading, *rows[:MAX_LISTED], *rest]))
