"""`policysvc check --url`: has a running service judge a plan."""

import gzip
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import click

from policysvc.cli import remote
from policysvc.model.errors import CannotJudge
from policysvc.model.limits import MIB, Limits, plan_too_large
from policysvc.model.report import Report
from policysvc.model.run import Run
from policysvc.render.report_json import from_json
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.plan.read import GZIP_MAGIC, read_plan

if TYPE_CHECKING:
    from policysvc.terraform.source.tree import Source

_SECONDS = 360  # longer than the service waits for its judge


def judge(
    url: str,
    plan_file: Path,
    source_folder: Path | None,
    working_directory: str,
    run: Run,
    run_url: str | None,
    preflight: bool = False,
) -> Report:
    limits = Limits.from_environment()
    parameters = _parameters(run) | {"run_url": run_url}
    files = {"plan": _zipped_plan(plan_file, limits)}
    if source_folder:
        from policysvc.terraform.source.packing import pack

        plan = read_plan(BytesIO(files["plan"]), limits)
        choose_files = partial(_files_to_judge, plan, run)
        packed = pack(source_folder, limits, choose_files, os.environ.get("TF_WORKSPACE"), plan, working_directory)
        files["source"], parameters["working_directory"] = packed
        if preflight:
            files["preflight"] = _answers(plan, source_folder, working_directory, run)
    response = remote.send(url, "POST", "/v1/check", params=parameters, files=files, timeout=_SECONDS)
    try:
        answer = response.json()
        status, _ = answer["status"], answer["findings"]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise remote.not_policysvc(url, response) from None
    report = None
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        report = from_json(answer)
    if report is None or report.status != status or not report.rules or (run.id and not report.url):
        raise CannotJudge(f"This policysvc cannot read the report of {url}. Install the version that the service runs.")
    return report


def _answers(plan: Plan, source_folder: Path, working_directory: str, run: Run) -> bytes:
    from policysvc.cli.preflight import with_answers
    from policysvc.inventory.clouds.facts import load_facts

    answers = with_answers(run, plan, source_folder, working_directory, load_facts()).preflight
    return json.dumps(answers, separators=(",", ":")).encode()


def _files_to_judge(plan: Plan, run: Run, open_source: "Callable[[], Source]") -> set[str]:
    from policysvc.inventory.clouds.facts import load_facts
    from policysvc.inventory.views.data_files import files_to_judge

    return files_to_judge(plan, load_facts(), run, open_source)


def _parameters(run: Run) -> dict[str, object]:
    """Return the query that describes a run. `requests` leaves out those that are None."""
    return {
        "command_line": "true",
        "organization": run.organization,
        "workspace": run.workspace,
        "project": run.project,
        "tag": [f"{key}={value}" if value else key for key, value in (run.tags or {}).items()],
        "no_tags": "true" if run.tags == {} else None,
        "env": [f"{name}={value}" for name, value in run.environment.items()],
        "destroy": None if run.is_destroy is None else str(run.is_destroy).lower(),
        "reattached_provider": run.reattached_providers,
        "run": run.id,
        "stage": run.stage,
        "created_by": run.created_by,
        "speculative": "true" if run.speculative else None,
    }


def _zipped_plan(path: Path, limits: Limits) -> bytes:
    with click.open_file(path, "rb") as stream:
        plan: bytes = stream.read(limits.max_plan_mib * MIB + 1)
    if len(plan) > limits.max_plan_mib * MIB:
        raise plan_too_large(limits)
    # Without a time in the header, so that the service knows a plan that it is sent again.
    return plan if plan.startswith(GZIP_MAGIC) else gzip.compress(plan, compresslevel=1, mtime=0)
