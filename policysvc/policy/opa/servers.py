"""The two places where OPA can be: a sidecar, or a process of our own."""

import json
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urlsplit

from policysvc.model.errors import ConfigError, OpaUnavailable
from policysvc.policy.opa.binary import opa_binary, opa_environment
from policysvc.policy.opa.bundle import ROOT, Bundle, module_id

if TYPE_CHECKING:
    from http.client import HTTPConnection

START_SECONDS = 30
# OPA's default refuses a plan that is inside our own limit.
MAX_BODY_BYTES = 4 * 1024**3

# The shell waits on a pipe that only we hold, so OPA and its folder go when we do, even after SIGKILL.
_GUARD = """
folder=$1; shift
"$@" </dev/null >/dev/null 2>"$folder/log" & opa=$!
(read -r _ <&3; kill -9 $opa; rm -rf "$folder") 3<&4 >/dev/null 2>&1 &
wait $opa
"""


class Server(Protocol):
    description: str

    def connect(self, timeout: float) -> "HTTPConnection": ...

    def close(self) -> None: ...


class Sidecar:
    def __init__(self, url: str) -> None:
        self._url = urlsplit(url.strip())
        try:
            self._port = self._url.port
        except ValueError:
            self._port = -1
        if self._url.scheme not in ("http", "https") or not self._url.hostname or self._port == -1:
            raise ConfigError("POLICYSVC_OPA_URL is not a URL. Give one such as http://127.0.0.1:8181.")
        self.description = f"OPA at {self._url.netloc.rpartition('@')[2]} (POLICYSVC_OPA_URL)"

    def connect(self, timeout: float) -> "HTTPConnection":
        from http.client import HTTPConnection, HTTPSConnection

        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        return kind(self._url.hostname or "", self._port, timeout=timeout)

    def close(self) -> None:
        """Do nothing, since the sidecar is not ours to stop."""


class OwnProcess:
    """OPA on a socket in a private folder. If it has died, the next connection starts it again."""

    description = "policysvc's own OPA"

    def __init__(self, preload: Sequence[Bundle] = (), *, for_small_input: bool = False) -> None:
        inherited = opa_environment()
        # Collecting garbage less often starts OPA a third sooner, and would cost much memory on a large input.
        self._environment = {"GOGC": "400", **inherited} if for_small_input else inherited
        self._preload = preload
        self._lock = threading.Lock()
        self._start()

    def connect(self, timeout: float) -> "HTTPConnection":
        from http.client import HTTPConnection

        with self._lock:
            if self._answered and self._guard.poll() is not None:
                self.close()
                self._start()
            connection = HTTPConnection("opa")
            connection.sock = self._open_socket()
        connection.sock.settimeout(timeout)
        return connection

    def restart(self, preload: Sequence[Bundle]) -> None:
        with self._lock:
            self.close()
            self._preload = preload
            self._start()

    def close(self) -> None:
        assert self._guard.stdin
        self._guard.stdin.close()
        self._guard.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self) -> None:
        """Return at once, so that OPA boots while the caller reads the plan."""
        binary = opa_binary()
        self._folder = Path(tempfile.mkdtemp(prefix="policysvc-"))
        self._answered = False
        files = {module_id(bundle.namespace): bundle.module for bundle in self._preload}
        files["data.json"] = json.dumps({ROOT: {bundle.namespace: bundle.data for bundle in self._preload}})
        for name, text in files.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_text(text, encoding="utf-8")
        command = [
            str(binary.absolute()),
            "run",
            "--server",
            "--addr=unix://opa.sock",
            "--skip-version-check",
            "--log-level=error",
        ]
        command.append(f"--set=server.decoding.max_length={MAX_BODY_BYTES}")
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", "exec 4<&0" + _GUARD, "policysvc-opa", self._folder, *command, *files],
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _open_socket(self) -> socket.socket:
        deadline = time.monotonic() + START_SECONDS
        while self._guard.poll() is None and time.monotonic() < deadline:
            connection = socket.socket(socket.AF_UNIX)
            try:
                connection.connect(str(self._folder / "opa.sock"))
            except (FileNotFoundError, ConnectionRefusedError):
                connection.close()
                time.sleep(0.002)
            else:
                self._answered = True
                return connection
        if self._answered:
            raise ConnectionResetError("OPA has stopped")
        self._answered = True  # so that the next connection starts afresh
        log = (self._folder / "log").read_text(errors="replace").strip().partition("\n")[0]
        raise OpaUnavailable(f"{opa_binary()} did not start ({log or 'no output'}). policysvc needs OPA 1.x.")
