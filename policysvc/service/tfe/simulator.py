"""Plays TFE's side of a run task over real HTTP."""

import json
import secrets
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

import requests

from policysvc.service.tfe.client import JSON_API
from policysvc.service.tfe.task import RUN_TASK_HEADER, sign


@dataclass
class SimulatedRun:
    payload: dict[str, Any]
    files: dict[str, bytes]  # "plan", and perhaps "source"
    result: dict[str, Any] | None = None  # `data` of the final callback
    ended: threading.Event = field(default_factory=threading.Event)

    def deliver(self, url: str, hmac_key: str, **options: Any) -> requests.Response:
        body = json.dumps(self.payload).encode()
        headers = {"Content-Type": "application/json", "User-Agent": "TFC/1.0", RUN_TASK_HEADER: sign(body, hmac_key)}
        return requests.post(url, data=body, headers=headers, timeout=30, **options)


class Handler(BaseHTTPRequestHandler):
    """Paths are `/api/<run's key>/<plan|source|callback>`, and `/storage/<run's key>/<plan|source>`."""

    server: "Simulator"

    def do_GET(self) -> None:
        area, run, name = self.target()
        if run is None or name not in run.files:
            self.answer(404)
        elif area == "storage":
            self.answer(200, run.files[name])
        elif self.is_authorized(run):
            link = self.server.storage_origin + self.path.replace("/api/", "/storage/", 1)
            self.answer(307 if name == "plan" else 302, headers={"Location": link})
        else:
            self.answer(401)

    def do_PATCH(self) -> None:
        self.answer(self.receive(self.rfile.read(int(self.headers.get("Content-Length", 0)))))

    def receive(self, callback: bytes) -> int:
        _, run, _ = self.target()
        if run is None or not self.is_authorized(run):
            return 401
        if self.headers["Content-Type"] != JSON_API:
            return 415
        if run.ended.is_set():
            return 409
        result = json.loads(callback)["data"]
        if result["attributes"]["status"] != "running":
            run.result = result
            run.ended.set()
        return 200

    def target(self) -> tuple[str, SimulatedRun | None, str]:
        area, key, name = [*self.path.partition("?")[0].split("/")[1:], "", "", ""][:3]
        return area, self.server.runs.get(key), name

    def is_authorized(self, run: SimulatedRun) -> bool:
        return self.headers["Authorization"] == f"Bearer {run.payload['access_token']}"

    def answer(self, status: int, body: bytes = b"", headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Say nothing of each request."""


class Simulator(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, host: str, port: int, handler: type[Handler] = Handler) -> None:
        super().__init__((host, port), handler)
        self.origin = self.storage_origin = f"http://{host}:{self.server_port}"
        self.runs: dict[str, SimulatedRun] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def new_run(self, plan: bytes, source: bytes | None = None, **fields: Any) -> SimulatedRun:
        """Make a run that this simulator serves. `fields` replace those of the request."""
        key = secrets.token_urlsafe(24)
        api = f"{self.origin}/api/{key}"
        workspace = fields.get("workspace_name", "simulated")
        payload = {
            "payload_version": 1,
            "stage": "post_plan",
            "access_token": secrets.token_urlsafe(32),
            "capabilities": {"outcomes": True},
            "task_result_id": f"taskrs-{secrets.token_hex(8)}",
            "task_result_callback_url": f"{api}/callback",
            "task_result_enforcement_level": "mandatory",
            "is_speculative": False,
            "run_id": f"run-{secrets.token_hex(8)}",
            "run_message": "Simulated by policysvc",
            "run_created_by": "policysvc",
            "run_created_at": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "organization_name": "simulated",
            "workspace_id": f"ws-{workspace}",
            "workspace_name": workspace,
            "workspace_working_directory": None,
            "configuration_version_download_url": None if source is None else f"{api}/source",
        } | ({} if fields.get("stage") == "pre_plan" else {"plan_json_api_url": f"{api}/plan"})
        self.runs[key] = SimulatedRun(payload | fields, {"plan": plan} | ({} if source is None else {"source": source}))
        return self.runs[key]
