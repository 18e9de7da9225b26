"""Runs the preflights that plans need, a few at a time, each in processes of its own."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from threading import Semaphore

from policysvc.model.preflight import Answer, Answers, Outcome, answer
from policysvc.preflight.asking import ProbeRunner
from policysvc.preflight.replies import NotInstalled
from policysvc.preflight.terraform import Connection
from policysvc.service.preflight.config import PreflightConfig
from policysvc.service.preflight.matching import Inquiry, Route
from policysvc.service.retry import Deadline
from policysvc.service.settings import Settings

log = logging.getLogger(__name__)


class Prober:
    """Runs preflights with the operator's providers. It is safe to share between threads."""

    def __init__(self, config: PreflightConfig, settings: Settings) -> None:
        self._config = config
        self._seconds = settings.preflight_seconds
        self._terraform = replace(config.terraform, memory_mib=settings.preflight_mib)
        self._turns = Semaphore(settings.preflights)
        # An account that hangs leaves half of the turns to the others.
        share = max(1, settings.preflights // 2)
        self._shares = {grant.account: Semaphore(share) for grant in config.grants}

    def answers(self, inquiry: Inquiry, seconds: float) -> Answers:
        """Ask the providers within `seconds`, which covers the wait for a turn too."""
        deadline, waiting = Deadline(seconds), Deadline(min(self._seconds, seconds / 2))
        accounts = sorted({self._config.grants[route.grant].account for route in inquiry.routes.values()})
        with ExitStack() as held:
            for turns in (*(self._shares[account] for account in accounts), self._turns):
                if waiting.remaining <= 0 or not turns.acquire(timeout=max(0, waiting.remaining)):
                    return self._unanswered(inquiry, "the service had no time for it, or too many preflights to run")
                held.callback(turns.release)
            connections = {label: self._connection(route) for label, route in inquiry.routes.items()}
            try:
                return self._ask(inquiry, connections, min(self._seconds, deadline.remaining))
            except (NotInstalled, OSError):
                log.exception("The preflight could not run. Check the folder of POLICYSVC_PREFLIGHT_CONFIG")
                return self._unanswered(inquiry, "the service could not start its provider")

    def _connection(self, route: Route) -> Connection | Answer:
        connection = self._config.grants[route.grant].connection
        return replace(connection, body=connection.body | {"region": route.region}) if route.region else connection

    def _unanswered(self, inquiry: Inquiry, reason: str) -> Answers:
        return self._ask(inquiry, dict.fromkeys(inquiry.routes, answer(Outcome.UNANSWERED, reason=reason)), 0)

    def _ask(self, inquiry: Inquiry, connections: dict[str, Connection | Answer], seconds: float) -> Answers:
        asking = ProbeRunner(
            self._terraform, {**inquiry.refusals, **connections}, self._config.credentials.mask, seconds
        )
        return asking.answers(inquiry.probes)
