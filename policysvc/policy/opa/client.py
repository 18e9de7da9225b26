"""Evaluates bundles in OPA, and loads and unloads them as needed.

Several processes may share an OPA. Each notes in OPA's own data that it uses a bundle, and renews that lease as it goes
on using it. A bundle with no live lease is unloaded, which also clears up after a process that was killed. Unloading
too early costs only time: the bundle is then undefined, and whoever needs it loads it again.
"""

import json
import os
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, Self

from policysvc.model.errors import CannotJudge, PolicyError
from policysvc.model.limits import Limits
from policysvc.policy.opa.api import Api, Pending
from policysvc.policy.opa.bundle import ENTRY, ROOT, Bundle, module_id
from policysvc.policy.opa.servers import OwnProcess, Server, Sidecar

# A restart in the middle of loading undoes it, and so may another process that is unloading.
_LOAD_ATTEMPTS = 3

LEASE_SECONDS = 3600
RENEW_AFTER_SECONDS = 60
_LEASES = f"/v1/data/{ROOT}/leases"


def sidecar_url() -> str | None:
    return os.environ.get("POLICYSVC_OPA_URL") or None


class Opa:
    def __init__(self, server: Server, limits: Limits, clock: Callable[[], float] = time.time) -> None:
        self._server = server
        self._api = Api(server, limits.policy_timeout_seconds)
        self._leases = Leases(self._api, clock)
        self._loading = threading.Lock()
        self._loads = 0

    @classmethod
    def from_environment(
        cls, limits: Limits, preload: Callable[[], Sequence[Bundle]] = tuple, *, for_small_input: bool = False
    ) -> Self:
        """Use the sidecar if one is set, or else start OPA.

        A process of our own compiles what `preload` gives while it boots.
        """
        url = sidecar_url()
        return cls(Sidecar(url) if url else OwnProcess(preload(), for_small_input=for_small_input), limits)

    def evaluate(self, bundle: Bundle, document: Any, *, strict: bool = True) -> Any:
        return self.begin(bundle, document, strict=strict)()

    def begin(self, bundle: Bundle, document: Any, *, strict: bool = True) -> Pending[Any]:
        """Ask for the bundle's answer for an input.

        An OPA that lacks the bundle, as after a restart, is given it first.
        """
        path = f"/v1/data/{ROOT}/{bundle.namespace}/{ENTRY}?strict-builtin-errors={str(strict).lower()}"
        body = json.dumps({"input": document}, separators=(",", ":"), check_circular=False).encode()
        self._leases.renew_if_due(bundle.namespace)
        loads_before, first_reply = self._loads, self._api.begin("POST", path, body)

        def answer() -> Any:
            reply = first_reply()
            if "result" not in reply and self._loads > loads_before:  # perhaps it has been loaded meanwhile
                reply = self._api.request("POST", path, body)
            for _ in range(_LOAD_ATTEMPTS):
                if "result" not in reply:
                    self._load(bundle)
                    reply = self._api.request("POST", path, body)
            if "result" not in reply:
                raise PolicyError("OPA's result is undefined, so nothing was judged. Check that every rule is defined.")
            return reply["result"]

        return answer

    def keep_only(self, bundles: Sequence[Bundle]) -> None:
        """Unload all else that this process has used, unless another process uses it too."""
        kept = {bundle.namespace for bundle in bundles}
        with self._loading:
            if self._leases.held <= kept:
                return
            self._leases.give_up_all_but(kept)
            if isinstance(self._server, OwnProcess):
                self._server.restart(bundles)  # OPA 1.17 never frees a module that it has evaluated
            else:
                self._leases.unload_unused()

    def close(self) -> None:
        """Let go of OPA.

        A sidecar keeps our bundles until something else is loaded, so that repeating a command is quick.
        """
        if isinstance(self._server, Sidecar):
            with suppress(CannotJudge):
                self._leases.give_up_all_but(())
        self._server.close()

    def _load(self, bundle: Bundle) -> None:
        with self._loading:
            self._leases.take(bundle.namespace)
            self._leases.unload_unused()
            self._api.request("PUT", f"/v1/data/{ROOT}/{bundle.namespace}", json.dumps(bundle.data).encode())
            self._api.request("PUT", f"/v1/policies/{module_id(bundle.namespace)}", bundle.module.encode())
            self._loads += 1


class Leases:
    def __init__(self, api: Api, clock: Callable[[], float] = time.time) -> None:
        self._api = api
        self._clock = clock
        self._holder = os.urandom(8).hex()
        self._renewed_at: dict[str, float] = {}

    @property
    def held(self) -> set[str]:
        return set(self._renewed_at)

    def take(self, namespace: str) -> None:
        now = self._renewed_at[namespace] = self._clock()
        self._api.request("PUT", f"{_LEASES}/{namespace}/{self._holder}", json.dumps(now + LEASE_SECONDS).encode())

    def renew_if_due(self, namespace: str) -> None:
        if self._clock() - self._renewed_at.get(namespace, 0) > RENEW_AFTER_SECONDS:
            self.take(namespace)

    def give_up_all_but(self, kept: Collection[str]) -> None:
        for namespace in self.held - set(kept):
            self._api.request("DELETE", f"{_LEASES}/{namespace}/{self._holder}")
            self._renewed_at.pop(namespace, None)

    def unload_unused(self) -> None:
        for namespace, ends in self._api.request("GET", _LEASES).get("result", {}).items():
            if max(ends.values(), default=0) < self._clock():
                self._api.request("DELETE", f"/v1/policies/{module_id(namespace)}")
                self._api.request("DELETE", f"/v1/data/{ROOT}/{namespace}")
                self._api.request("DELETE", f"{_LEASES}/{namespace}")
