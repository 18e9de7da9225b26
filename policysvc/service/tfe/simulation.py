"""The steps of `policysvc simulate`."""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

import click
import requests

from policysvc.model.errors import BadInput, CannotJudge
from policysvc.render.summary import first_few
from policysvc.render.terminal import one_line
from policysvc.service.outbound import describe_failure, origin_of
from policysvc.service.retry import Deadline
from policysvc.service.tfe.simulator import SimulatedRun, Simulator

_ROUTE = "/v1/run-task"
_DEFAULT_ADDRESS = "127.0.0.1:8099"
_START_SECONDS = 10  # `serve &` may still be starting
_TASK_SECONDS = 600
_OUTCOMES_SHOWN = 20
_COLOURS = {"error": "red", "warning": "yellow"}
_HOW_TO_APPROVE = re.compile(r"\nTo let this change through once, .*\Z")


def open_simulator(address: str | None) -> Simulator:
    """Listen on `address` or else on a local origin of POLICYSVC_TFE_ORIGINS, which the service probably shares."""
    origins = map(origin_of, os.environ.get("POLICYSVC_TFE_ORIGINS", "").replace(",", " ").split())
    local = (origin for origin in origins if origin and origin.startswith(("http://127.0.0.1:", "http://localhost:")))
    address = address or next(local, _DEFAULT_ADDRESS)
    host, _, port = address.removeprefix("http://").rpartition(":")
    try:
        return Simulator(host or "127.0.0.1", int(port))
    except (OSError, ValueError, OverflowError) as error:
        raise BadInput(f"Cannot listen on {address} ({error}). Give a free HOST:PORT with --listen.") from None


def pack(folder: Path) -> bytes:
    """Pack a folder as the Terraform CLI does: without .git and .terraform, but with the downloaded modules."""

    def uploaded(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        path = PurePosixPath(member.name)
        return None if path.name == ".git" or (path.parent.name == ".terraform" and path.name != "modules") else member

    buffer = BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        archive.add(folder.resolve(), ".", filter=uploaded)
    return buffer.getvalue()


def play(run: SimulatedRun, service_url: str, hmac_key: str) -> dict[str, Any]:
    """Send the run to the service, and return the final callback's `data`."""
    response = _deliver(run, service_url.rstrip("/").removesuffix(_ROUTE) + _ROUTE, hmac_key)
    if response.status_code != 200:
        raise CannotJudge(f"The service answered HTTP {response.status_code}. {_reason(run, response)}")
    run.ended.wait(_TASK_SECONDS)
    if run.result is None:
        raise CannotJudge("No verdict came in ten minutes. Check that the service can reach --listen; see its log.")
    return run.result


def without_approval_hint(message: str) -> str:
    return _HOW_TO_APPROVE.sub("", message)


def as_tfe_shows(result: dict[str, Any]) -> str:
    attributes = result["attributes"]
    colour = "green" if attributes["status"] == "passed" else "red"
    lines = [f"Run task policysvc: {click.style(one_line(attributes['status']), fg=colour, bold=True)}"]
    lines += [f"  {one_line(line)}" for line in attributes["message"].splitlines()]
    if "url" in attributes:
        lines.append(f"  Details: {one_line(attributes['url'])}")
    if outcomes := result.get("relationships", {}).get("outcomes", {}).get("data"):
        lines += ["", "Outcomes, which only TFE's web page shows (--format json has their bodies):"]
        lines += [f"  {line}" for line in first_few(map(_outcome_line, outcomes), _OUTCOMES_SHOWN)]
    return "\n".join(lines)


def _outcome_line(outcome: dict[str, Any]) -> str:
    attributes = outcome["attributes"]
    tag = attributes["tags"]["Status"][0]
    label = click.style(f"{one_line(tag['label']):9}", fg=_COLOURS.get(tag["level"]))
    return f"{label} {one_line(attributes['outcome-id'])}  {one_line(attributes['description'])}"


def _deliver(run: SimulatedRun, url: str, hmac_key: str) -> requests.Response:
    origin = origin_of(url)
    if origin is None:
        raise BadInput("--url is not a URL. Give one such as http://127.0.0.1:8080.")
    deadline = Deadline(_START_SECONDS)
    while True:
        try:
            return run.deliver(url, hmac_key, proxies={"no_proxy": "127.0.0.1,localhost"})
        except requests.RequestException as error:
            if deadline.remaining < 0:
                cause = describe_failure(error, origin)
                raise CannotJudge(
                    f"No service answers: {cause}. Start `policysvc serve`, or leave out --url."
                ) from None
        time.sleep(0.2)


def _reason(run: SimulatedRun, response: requests.Response) -> str:
    try:
        code, message = (response.json()["error"][field] for field in ("code", "message"))
    except (ValueError, LookupError, TypeError):
        return "It does not look like policysvc. Check --url."
    if code == "origin_not_allowed":
        origin = origin_of(run.payload["task_result_callback_url"])
        return f"It may not call the simulator. Restart it with {origin} in POLICYSVC_TFE_ORIGINS, or leave out --url."
    return "Its POLICYSVC_HMAC_KEY differs from ours." if code == "bad_signature" else str(message)


@contextmanager
def throwaway_service(hmac_key: str, tfe_origin: str, config: Path | None = None) -> Iterator[str]:
    """Yield the URL of a service for one run. It has the user's `config` and limits, but none of their connections."""
    with tempfile.TemporaryDirectory(prefix="policysvc-") as folder:
        log = Path(folder, "log")
        settings = {
            "POLICYSVC_CONFIG": str(config or ""),
            "POLICYSVC_HMAC_KEY": hmac_key,
            "POLICYSVC_TFE_ORIGINS": tfe_origin,
            "POLICYSVC_DATABASE_URL": f"sqlite:///{folder}/policysvc.db",
            "POLICYSVC_PUBLIC_URL": "",
            "POLICYSVC_TFE_TOKEN": "",
            "POLICYSVC_JUDGES": "1",
            "POLICYSVC_DRAIN_SECONDS": "1",
            "no_proxy": "*",
            **{name: "" for name in os.environ if name.startswith(("POLICYSVC_NOTIFY", "POLICYSVC_OIDC"))},
        }
        command = [sys.executable, "-P", "-c", "from policysvc.cli import main; main()", "serve", "--port=0"]
        with log.open("wb") as output, subprocess.Popen(command, env=os.environ | settings, stderr=output) as service:
            try:
                yield f"http://127.0.0.1:{_port(service, log)}"
            finally:
                service.terminate()


def _port(service: subprocess.Popen[bytes], log: Path) -> int:
    while service.poll() is None:
        for line in log.read_bytes().split(b"\n")[:-1]:
            if b'"message": "Listening"' in line:
                return int(json.loads(line)["port"])
        time.sleep(0.05)
    raise CannotJudge(log.read_text(errors="replace").strip().removeprefix("error: "))
