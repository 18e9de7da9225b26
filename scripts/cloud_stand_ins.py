"""Loopback stand-ins that let the aws, azurerm and google providers plan without a cloud.

AWS is moto. Azure is an in-memory store of resource ids that validates nothing. Google gets only a fake token, which
is enough to plan new resources. Every other request ends at a proxy that refuses it.
"""

import base64
import json
import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

import requests

TENANT = "00000000-0000-0000-0000-00000000000a"
CLIENT = "00000000-0000-0000-0000-00000000000b"
PRINCIPAL = "00000000-0000-0000-0000-00000000000c"
SUBSCRIPTION = "00000000-0000-0000-0000-000000000001"
MOTO_START_SECONDS = 60


class _JsonHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, format: str, *args: Any) -> None:
        """Terraform's own output says enough about a request that failed."""

    def reply(self, status: int, body: object = None) -> None:
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After", "1")  # keeps the provider's polling short
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)


class _RefusingProxy(_JsonHandler):
    def refuse(self) -> None:
        self.close_connection = True
        self.reply(403)

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = refuse


class _Azure(_JsonHandler):
    store: ClassVar[dict[str, dict[str, Any]]] = {}

    def route(self) -> None:
        path = unquote(urlsplit(self.path).path).rstrip("/")
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        key = path.lower()  # Azure ids ignore case
        if key == "/metadata/endpoints":
            self.reply(200, _cloud_metadata(f"https://{self.headers['Host']}"))
        elif key.endswith("/token"):
            self.reply(200, {"access_token": _unsigned_token(), "token_type": "Bearer", "expires_in": 3600})
        elif re.search(r"probe\d+x", key):  # tells the generator of facts which path the provider asked for
            self.reply(400, {"error": {"code": "Probe", "message": f"asked for <{path}>"}})
        elif key.endswith("/checknameavailability"):
            self.reply(200, {"nameAvailable": True})
        elif key.endswith(("/providers", "/resources")):
            self.reply(200, {"value": []})
        elif self.command == "PUT":
            resource = json.loads(body) | {"id": path, "name": path.rsplit("/", 1)[1]}
            resource.setdefault("properties", {})["provisioningState"] = "Succeeded"
            self.store[key] = resource
            self.reply(200, resource)
        elif key in self.store:
            self.reply(200, self.store[key])
        else:
            self.reply(404, {"error": {"code": "ResourceNotFound", "message": f"{path} was not found"}})

    do_GET = do_HEAD = do_POST = do_PUT = route


def _unsigned_token() -> str:
    claims = {"tid": TENANT, "appid": CLIENT, "oid": PRINCIPAL, "exp": int(time.time()) + 3600}
    parts = (json.dumps({"alg": "none"}), json.dumps(claims), "unsigned")
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


def _cloud_metadata(base: str) -> dict[str, Any]:
    return {
        "name": "AzureCloud",
        "resourceManager": base + "/",
        "microsoftGraphResourceId": base + "/",
        # Any other tenant or identity provider is rejected as Azure Stack.
        "authentication": {
            "loginEndpoint": base,
            "audiences": [base + "/"],
            "tenant": "common",
            "identityProvider": "AAD",
        },
        "suffixes": {
            "storage": "storage.invalid",
            "keyVaultDns": "vault.invalid",
            "acrLoginServer": "acr.invalid",
            "sqlServerHostname": "sql.invalid",
        },
    }


@contextmanager
def _serving(handler: type[_JsonHandler], tls: ssl.SSLContext | None = None) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _self_signed(certificate: Path) -> ssl.SSLContext:
    key = certificate.with_suffix(".key")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=stand-in -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls


@contextmanager
def _moto() -> Iterator[str]:
    executable = shutil.which("moto_server")
    if executable is None:
        raise SystemExit("moto_server is not on PATH. Install it with: pip install 'moto[server]'")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = [executable, "--host", address[0], "--port", str(address[1])]
    settings = {"MOTO_IAM_LOAD_MANAGED_POLICIES": "true"}
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            _wait_for(address)
            yield f"http://{address[0]}:{address[1]}"
        finally:
            server.terminate()


def _wait_for(address: tuple[str, int]) -> None:
    deadline = time.monotonic() + MOTO_START_SECONDS
    while time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(address) == 0:
                return
        time.sleep(0.2)
    raise SystemExit(f"moto_server did not listen within {MOTO_START_SECONDS} s. Run it by hand to see why.")


def empty_clouds(environment: dict[str, str]) -> None:
    _Azure.store.clear()
    with requests.Session() as session:
        session.trust_env = False  # a proxy of the caller's has no business on loopback
        session.post(environment["AWS_ENDPOINT_URL"] + "/moto-api/reset", timeout=60).raise_for_status()


@contextmanager
def clouds(home: Path, with_aws: bool = True) -> Iterator[dict[str, str]]:
    """Start the stand-ins and give Terraform's whole environment, so that none of the caller's credentials reach it."""
    certificate = home / "stand-in.pem"
    with (
        _serving(_RefusingProxy) as proxy,
        _moto() if with_aws else nullcontext(f"http://{proxy}") as aws,
        _serving(_Azure, _self_signed(certificate)) as azure,
    ):
        yield {
            "HOME": str(home),
            "CHECKPOINT_DISABLE": "1",
            "HTTP_PROXY": f"http://{proxy}",
            "HTTPS_PROXY": f"http://{proxy}",
            "NO_PROXY": "127.0.0.1",
            "SSL_CERT_FILE": str(certificate),
            "AWS_ENDPOINT_URL": aws,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "fake",
            "AWS_SECRET_ACCESS_KEY": "fake",
            "AWS_MAX_ATTEMPTS": "2",
            "ARM_METADATA_HOSTNAME": azure,
            "ARM_TENANT_ID": TENANT,
            "ARM_CLIENT_ID": CLIENT,
            "ARM_CLIENT_SECRET": "fake",
            "ARM_SUBSCRIPTION_ID": SUBSCRIPTION,
            "ARM_USE_CLI": "false",
            "ARM_USE_MSI": "false",
            "ARM_USE_OIDC": "false",
            "ARM_RESOURCE_PROVIDER_REGISTRATIONS": "none",
            "ARM_PROVIDER_ENHANCED_VALIDATION": "false",
            "GOOGLE_OAUTH_ACCESS_TOKEN": "fake",
            # The google provider searches for default credentials even when it has a token.
            # A path that does not exist ends that search at its first step.
            "GOOGLE_APPLICATION_CREDENTIALS": str(home / "no-credentials.json"),
            "GCE_METADATA_HOST": proxy,
        }
