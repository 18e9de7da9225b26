"""A real `policysvc serve` on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support.forked import Forked

HMAC_KEY = "test-hmac-key"
API_TOKEN = "test-api-token"
POLICYSVC = [sys.executable, "-c", "from policysvc.cli import main; main()"]
# The judges run at a low priority, so on a busy machine they may wait long for a core.
PATIENCE_SECONDS = 300


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}"
        time.sleep(0.05)
    return result


class Service:
    """`with Service(folder, tfe, judges=1) as service`. A keyword sets POLICYSVC_<KEYWORD>; None unsets it."""

    may_fork = False  # the tests turn it on; a benchmark measures a service that started afresh

    def __init__(self, folder, tfe=None, *, environment=None, launcher=(), probe="/readyz", **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {
            "hmac_key": HMAC_KEY,
            "api_token": API_TOKEN,
            "database_url": f"sqlite:///{folder / 'policysvc.db'}",
            "public_url": self.url,
            "tfe_origins": ",".join(tfe.origins) if tfe else self.url,
            "judges": 1,
        } | settings
        self._environment = environment or {}
        self._launcher = launcher
        self._probe = probe

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        if self._launcher:  # it may cap the memory, and OPA must then take as much as in production
            inherited = {name: value for name, value in inherited.items() if name not in ("GOGC", "GOMAXPROCS")}
        settings = {f"POLICYSVC_{name.upper()}": str(value or "") for name, value in self.settings.items()}
        arguments, environment = ["serve", "--port", str(self.port)], inherited | settings | self._environment
        log = self.folder / "service.log"
        with log.open("a") as output:
            if self.may_fork and not self._launcher:
                self.process = Forked(arguments, environment, log)
            else:
                command = [*self._launcher, *POLICYSVC, *arguments]
                self.process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        try:
            wait_until(lambda: self.port_is_open() or self.process.poll() is not None, "the service to listen")
            wait_until(self.is_ready, "the service to be ready")
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return self.get(self._probe).ok
        except requests.RequestException:
            return False

    def port_is_open(self):
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", self.port)) == 0

    def opa_processes(self):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if child.name() == "opa" and child.status() != psutil.STATUS_ZOMBIE:
                    found.append(child)
        return found

    def wait_for_replay_to_end(self):
        """Its process outlasts its answer, and until it has gone another replay is refused."""
        http_workers = psutil.Process(self.pid("http")).children()
        wait_until(lambda: not any(each.children() for each in http_workers), "the last replay to end")

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def request(self, method, path, *, token=API_TOKEN, headers=None, **options):
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, headers=headers, timeout=120, **options)

    @property
    def log(self):
        return (self.folder / "service.log").read_text()

    def events(self):
        return [json.loads(line) for line in self.log.split("\n")[:-1]]

    def pid(self, role):
        """The newest process of a role: `http`, `worker`, `judge-1`..."""
        return [event["child"] for event in self.events() if event.get("role") == role and "child" in event][-1]
