"""A stand-in for TFE on loopback: the simulator, with storage on a second origin, a record of calls, and faults."""

import json
import random
import socket
import struct
from collections import defaultdict
from dataclasses import dataclass

from policysvc.service.tfe.simulation import pack
from policysvc.service.tfe.simulator import Handler, Simulator
from tests.support.paths import CASES
from tests.support.service import HMAC_KEY, PATIENCE_SECONDS
from tests.support.tfe_api import TFE_TOKEN, Api

# "reset" comes before the call has any effect, "lost" after it, and "cut" half way through the reply.
RANDOM_FAULTS = ("reset", "lost", "cut", 429, 500, 503)


@dataclass(frozen=True)
class Call:
    step: str  # api/plan, storage/plan, api/source, storage/source or api/callback
    authorization: str | None
    body: dict | None


def case_files(name):
    """The plan and the source archive of a labelled case."""
    return (CASES / name / "plan.json").read_bytes(), pack(CASES / name / "src")


class _FaultyHandler(Handler):
    fault = None

    def do_GET(self):
        if self.target()[1] is None:
            self._serve_api(None)
        elif self._admit(None):
            super().do_GET()

    def do_PATCH(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.startswith("/api/v2/"):
            self._serve_api(json.loads(body or "null"))
        elif self._admit(json.loads(body)["data"]):
            self.answer(self.receive(body))

    do_POST = do_PATCH

    def do_DELETE(self):
        self._serve_api(None)

    def is_authorized(self, run):
        """A team's token may read a run's source too."""
        is_team = self.headers["Authorization"] == f"Bearer {TFE_TOKEN}"
        return super().is_authorized(run) or (is_team and self.target()[2] == "source")

    def _serve_api(self, body):
        api = self.server.tfe.api
        request = api.read_request(self, body)
        if self._survives(api.next_fault(request)):
            self.answer(*api.respond(request))

    def _admit(self, body):
        area, run, name = self.target()
        if run is None:
            return True
        step = f"{area}/{name}"
        run.calls.append(Call(step, self.headers["Authorization"], body))
        return self._survives(run.faults[step].pop(0) if run.faults[step] else None)

    def _survives(self, fault):
        tfe, self.fault = self.server.tfe, fault
        if fault is None and tfe.random.random() < tfe.fault_rate:
            self.fault = tfe.random.choice(RANDOM_FAULTS)
        tfe.faults_served.append(self.fault)
        if callable(self.fault):
            self.fault = self.fault()
        if self.fault == "reset":
            self._reset()
        elif isinstance(self.fault, int):
            self.answer(self.fault, headers={"X-RateLimit-Reset": "0.05"})
        elif isinstance(self.fault, tuple):
            self.answer(self.fault[0], headers=self.fault[1])
        else:
            return True
        return False

    def answer(self, status, body=b"", headers=None):
        if self.fault == "cut" and body:
            super().answer(status, body[: len(body) // 2], {"Content-Length": str(len(body))})
        elif self.fault == "gzip":
            super().answer(status, body, {"Content-Encoding": "gzip"})
        elif self.fault in ("lost", "cut"):
            self._reset()
        else:
            super().answer(status, body, headers)

    def _reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()


class _Server(Simulator):
    def handle_error(self, request, client_address):
        """Clients get killed here on purpose."""


class Tfe:
    """`with Tfe() as tfe, Service(folder, tfe) as service: tfe.run(service, plan).result["attributes"]`"""

    def __init__(self, fault_rate=0.0, tls=None):
        self.fault_rate = fault_rate
        self.random = random.Random(0)
        self.faults_served = []
        self._api, self._storage = servers = [_Server("127.0.0.1", 0, _FaultyHandler) for _ in range(2)]
        for server in servers:
            server.tfe, server.runs = self, self._api.runs
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
                server.origin = server.origin.replace("http:", "https:")
        self._api.storage_origin = self._storage.origin
        self.origins = [server.origin for server in servers]
        self.api = Api(*self.origins)

    def __enter__(self):
        self._api.__enter__()
        self._storage.__enter__()
        return self

    def __exit__(self, *_):
        self._api.__exit__()
        self._storage.__exit__()

    def new_run(self, plan, source=None, faults=None, **fields):
        """`faults` lists, by step, what the next calls get: a name, a status, (status, headers), or a function."""
        run = self._api.new_run(plan, source, **fields)
        run.faults = defaultdict(list, faults or {})
        run.calls = []
        return run

    def send(self, service, run, key=HMAC_KEY):
        return run.deliver(f"{service.url}/v1/run-task", key, proxies={"http": ""})

    def start(self, service, *args, **options):
        run = self.new_run(*args, **options)
        response = self.send(service, run)
        assert response.status_code == 200, response.text
        return run

    def run(self, service, *args, **options):
        """A whole run task, up to its final callback."""
        run = self.start(service, *args, **options)
        assert run.ended.wait(PATIENCE_SECONDS), service.log
        return run


def outcomes(run):
    listed = run.result["relationships"]["outcomes"]["data"] if "relationships" in run.result else []
    return [outcome["attributes"] for outcome in listed]


def callbacks(run):
    """Every callback that was tried, whether or not it was let through."""
    return [call.body for call in run.calls if call.body]
