"""Asks Azure Resource Manager whether anyone has a worldwide name, since an import sees only one resource group."""

import csv
import json
import re
import shutil
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import requests

from policysvc.model.preflight import Answer, Outcome, answer
from policysvc.preflight.probes import Probe
from policysvc.preflight.terraform import Connection, Terraform, process_group
from policysvc.terraform.plan.expressions import follow

_SECONDS_A_CALL = 20
_EXCHANGE_AUDIENCE = "api://AzureADTokenExchange"
_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
# The host of each cloud's Resource Manager, which tells where to sign in.
_CLOUDS = {
    "public": "management.azure.com",
    "global": "management.azure.com",
    "usgovernment": "management.usgovcloudapi.net",
    "china": "management.chinacloudapi.cn",
}
# Where a setting's variable is not ARM_ and its name.
_VARIABLES = {
    "metadata_host": ("ARM_METADATA_HOSTNAME",),
    "oidc_request_url": ("ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"),
    "oidc_request_token": ("ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"),
    "ado_pipeline_service_connection_id": (
        "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
        "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
    ),
}
_ONE_VARIABLE = re.compile(r"\$\{\s*var\.([\w-]+)\s*\}")

_CALLS_AT_ONCE = 8
_TAKEN = ("AlreadyExists", "NameInUse")
_TAKEN_ERROR = "NameNotAvailable"  # Redis says nothing of a free name, and answers a taken one with an error


class NoAnswer(Exception):
    """Azure gave no answer. The text says why."""


class AzureSession:
    """A session with Azure Resource Manager, signed in as azurerm would be with the same settings and environment."""

    def __init__(self, connection: Connection, terraform: Terraform, deadline: float) -> None:
        """Sign in, or raise NoAnswer."""
        self._connection, self._deadline = connection, deadline
        self._folder, self._environment = terraform.folder, terraform.environment
        host = self._setting("metadata_host") or _CLOUDS.get(self._setting("environment").lower() or "public")
        if not host:
            raise NoAnswer("the provider's environment is not one that the preflight knows")
        cloud = self._send("GET", f"https://{host}/metadata/endpoints", params={"api-version": "2022-09-01"})
        self._manager = _field(cloud, "resourceManager").rstrip("/")
        self._token = self._sign_in(_field(cloud, "authentication", "loginEndpoint").rstrip("/"))

    def call(self, method: str, path: str, api_version: str, body: object = None) -> requests.Response:
        return self._send(method, self._manager + path, self._token, params={"api-version": api_version}, json=body)

    def _sign_in(self, login: str) -> str:
        """Return a token. The ways are tried in azurerm's order, so that it never signs in as someone else."""
        is_aks = self._is_on("use_aks_workload_identity")
        pod = self._environment if is_aks else {}
        tenant = self._setting("tenant_id") or pod.get("AZURE_TENANT_ID")
        client = self._setting_or_file("client_id") or pod.get("AZURE_CLIENT_ID")
        if self._setting("client_certificate") or self._setting("client_certificate_path"):
            raise NoAnswer("the preflight cannot sign in with a client certificate")
        if tenant and client and (proof := self._proof(pod)):
            form = {"grant_type": "client_credentials", "client_id": client, "scope": f"{self._manager}/.default"}
            reply = self._send("POST", f"{login}/{quote(tenant, safe='')}/oauth2/v2.0/token", data=form | proof)
            return _field(reply, "access_token")
        if self._is_on("use_msi"):
            raise NoAnswer("the preflight cannot sign in with a managed identity")
        if not self._is_on("use_cli", default=True):
            raise NoAnswer("the provider has no client secret or OIDC token")
        return self._token_from_cli(tenant)

    def _proof(self, pod: Mapping[str, str]) -> dict[str, str] | None:
        if secret := self._setting_or_file("client_secret"):
            return {"client_secret": secret}
        if not (pod or self._is_on("use_oidc")):
            return None
        token = self._setting_or_file("oidc_token") or self._read(pod.get("AZURE_FEDERATED_TOKEN_FILE"))
        token = token or self._token_from_pipeline()
        return {"client_assertion_type": _ASSERTION_TYPE, "client_assertion": token} if token else None

    def _token_from_pipeline(self) -> str:
        """Return an OIDC token from GitHub Actions or Azure Pipelines, or "" elsewhere."""
        url, bearer = self._setting("oidc_request_url"), self._setting("oidc_request_token")
        if not (url and bearer):
            return ""
        if service := self._setting("ado_pipeline_service_connection_id"):
            query = {"api-version": "7.1", "serviceConnectionId": service}
            return _field(self._send("POST", url, bearer, params=query, json={}), "oidcToken")
        return _field(self._send("GET", url, bearer, params={"audience": _EXCHANGE_AUDIENCE}), "value")

    def _token_from_cli(self, tenant: str | None) -> str:
        program = shutil.which("az", path=self._environment.get("PATH", ""))
        if program is None:
            raise NoAnswer("the provider has no client secret or OIDC token, and `az` is not on PATH")
        subscription = self._setting("subscription_id")
        whose = [f"--subscription={subscription}"] if subscription else [f"--tenant={tenant}"] if tenant else []
        command = [program, "account", "get-access-token", f"--resource={self._manager}/", "--output=json", *whose]
        with tempfile.TemporaryDirectory(prefix="preflight-") as folder, tempfile.TemporaryFile() as output:
            with process_group(command, Path(folder), self._environment, output.fileno()) as process:
                try:
                    process.wait(self._seconds())
                except subprocess.TimeoutExpired:
                    raise NoAnswer("`az account get-access-token` did not answer in time") from None
            output.seek(0)
            found = re.search(rb'"accessToken":\s*"([^"]+)"', output.read())
        if found is None:
            raise NoAnswer("`az account get-access-token` gave no token. Run `az login`")
        return found[1].decode()

    def _setting(self, name: str) -> str:
        value = self._connection.body.get(name)
        if isinstance(value, str) and "${" in value:
            value = self._variable(name, value)
        if value is None:
            variables = _VARIABLES.get(name, (f"ARM_{name.upper()}",))
            value = next(filter(None, map(self._environment.get, variables)), "")
        return str(value).strip()

    def _variable(self, name: str, expression: str) -> Any:
        if not (found := _ONE_VARIABLE.fullmatch(expression)):
            raise NoAnswer(f"only Terraform can work out the provider's {name}")
        text = self._connection.variables.get(found[1])
        if text is None:
            return self._environment.get(f"TF_VAR_{found[1]}")
        return json.loads(text.replace("$${", "${").replace("%%{", "%{"))

    def _is_on(self, name: str, default: bool = False) -> bool:
        return text.lower() in ("true", "t", "1") if (text := self._setting(name)) else default

    def _setting_or_file(self, name: str) -> str:
        return self._setting(name) or self._read(self._setting(f"{name}_file_path"))

    def _read(self, path: str | None) -> str:
        try:
            return (self._folder / path).read_text(encoding="utf-8").strip() if path else ""
        except (OSError, ValueError):
            raise NoAnswer("a file of the provider's credentials cannot be read") from None

    def _seconds(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise NoAnswer("no time was left")
        return min(left, _SECONDS_A_CALL)

    def _send(self, method: str, url: str, bearer: str | None = None, **content: Any) -> requests.Response:
        """Send a request with Terraform's proxy and roots of trust, which in the service are not this process's."""
        roots = self._environment.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile or True
        headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}
        with requests.Session() as session:
            session.trust_env, session.verify = False, roots
            try:
                session.proxies = _proxies(url, self._environment)
                return session.request(
                    method, url, headers=headers, timeout=self._seconds(), allow_redirects=False, **content
                )
            except (OSError, ValueError) as error:  # its text may quote a header or a proxy's password
                raise NoAnswer(f"the call failed with {type(error).__name__}") from None


def _json_of(response: requests.Response) -> dict[str, Any]:
    try:
        return found if isinstance(found := response.json(), dict) else {}
    except ValueError:
        return {}


def _refusal(response: requests.Response) -> NoAnswer:
    body = _json_of(response)
    details = body["error"] if isinstance(body.get("error"), dict) else body
    text = details.get("error_description") or details.get("message") or details.get("reason") or ""
    return NoAnswer(" ".join(f"HTTP {response.status_code} {text}".split()))


def _field(response: requests.Response, *path: str) -> str:
    value = follow(_json_of(response), path)
    if response.status_code != 200 or not isinstance(value, str):
        raise _refusal(response)
    return value


def _proxies(url: str, environment: Mapping[str, str]) -> dict[str, str]:
    parts = urlsplit(url)
    proxy = environment.get(f"{parts.scheme.upper()}_PROXY") or environment.get(f"{parts.scheme}_proxy")
    exempt = (environment.get("NO_PROXY") or environment.get("no_proxy") or "").lower().replace(",", " ").split()
    hosts = (f".{parts.hostname}", f".{parts.netloc}")
    is_direct = any(each == "*" or host.endswith(f".{each.lstrip('*.')}") for each in exempt for host in hosts)
    return {parts.scheme: proxy} if proxy and not is_direct else {}


@cache
def name_checks() -> dict[str, dict[str, str]]:
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as file:
        return {row["type"]: row for row in csv.DictReader(file, delimiter="\t")}


def can_check(probe: Probe) -> bool:
    return bool(probe.is_worldwide and probe.name and probe.type in name_checks())


def check_names(
    probes: Sequence[Probe], connection: Connection, terraform: Terraform, deadline: float, shown: Callable[[str], str]
) -> list[Answer]:
    """Ask about the probes' names, all through one connection. `shown` makes a reason fit for a report."""

    def unanswered(error: NoAnswer) -> Answer:
        return answer(
            Outcome.UNANSWERED, reason=shown(f"Azure did not say whether its worldwide name is free: {error}")
        )

    def ask(probe: Probe) -> Answer:
        try:
            return answer(_outcome(session, probe))
        except NoAnswer as error:
            return unanswered(error)

    try:
        session = AzureSession(connection, terraform, deadline)
    except NoAnswer as error:
        return [unanswered(error) for _ in probes]
    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        return list(pool.map(ask, probes))


def _outcome(session: AzureSession, probe: Probe) -> Outcome:
    row = name_checks()[probe.type]
    if "{name}" in row["path"]:  # Cosmos DB keeps its names outside every subscription
        is_taken = _is_there(session, "HEAD", f"/providers/{_filled(row['path'], probe)}", row)
    else:
        is_taken = _is_taken(session, probe, row)
    if not is_taken:
        return Outcome.ABSENT
    if row["deleted_path"] and _is_there(session, "GET", _in_subscription(row["deleted_path"], probe), row):
        raise NoAnswer("a soft-deleted one in this subscription has it, which azurerm recovers unless told not to")
    return Outcome.FOUND


def _is_taken(session: AzureSession, probe: Probe, row: dict[str, str]) -> bool:
    question = {"name": probe.name} | ({"type": row["kind"]} if row["kind"] else {})
    response = session.call("POST", _in_subscription(row["path"], probe), row["api_version"], question)
    reply, is_redis = _json_of(response), probe.type == "azurerm_redis_cache"
    if response.status_code == 200:
        is_free = reply.get("nameAvailable", reply.get("available", True if is_redis and not reply else None))
        if is_free is True or (is_free is False and reply.get("reason") in _TAKEN):
            return not is_free
    elif is_redis and isinstance(error := reply.get("error"), dict) and error.get("code") == _TAKEN_ERROR:
        return True
    raise _refusal(response)


def _is_there(session: AzureSession, method: str, path: str, row: dict[str, str]) -> bool:
    response = session.call(method, path, row["api_version"])
    if response.status_code not in (200, 404):
        raise _refusal(response)
    return response.status_code == 200


def _in_subscription(path: str, probe: Probe) -> str:
    subscription = (probe.import_id or "").split("/")[2]
    return f"/subscriptions/{quote(subscription, safe='')}/providers/{_filled(path, probe)}"


def _filled(path: str, probe: Probe) -> str:
    if "{location}" in path and not probe.location:
        raise NoAnswer("its location is not known")
    return path.format(name=quote(probe.name or "", safe=""), location=quote(probe.location or "", safe=""))
