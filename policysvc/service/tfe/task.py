"""The request with which TFE starts a run task, and the signature on it and on notifications."""

import hmac
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from policysvc.model.errors import BadInput
from policysvc.model.run import Run, with_written_facts
from policysvc.service.openapi import validator
from policysvc.service.outbound import origin_of

STAGES = ("pre_plan", "post_plan", "pre_apply", "post_apply")
VERIFICATION_TOKEN = "test-token"

RUN_TASK_HEADER = "X-TFC-Task-Signature"
NOTIFICATION_HEADER = "X-TFE-Notification-Signature"


@dataclass(frozen=True)
class RunTask:
    id: str
    stage: str
    run_id: str
    run_url: str | None
    organization: str
    workspace: str
    working_directory: str
    wants_outcomes: bool
    is_simulated: bool  # `policysvc simulate` has no API, so its request holds the facts
    origin: str  # of the callback; empty if its URL is malformed
    token: str = field(repr=False)
    callback_url: str = field(repr=False)
    plan_url: str | None = field(repr=False)
    source_url: str | None = field(repr=False)
    run: Run = field(repr=False)

    @classmethod
    def parse(cls, body: bytes) -> Self | None:
        """Parse a request. Return None for the one with which TFE verifies a new task, which only wants a 200."""
        try:
            payload = json.loads(body)
        except (ValueError, RecursionError):
            raise BadInput("The body is not JSON. This route takes TFE's run task requests.") from None
        if isinstance(payload, dict) and payload.get("access_token") == VERIFICATION_TOKEN:
            return None
        _validate(payload)
        capabilities = payload.get("capabilities", payload.get("capabilitites"))  # sic, in some of TFE's own code
        run_url = payload.get("run_app_url") or ""
        facts = payload.get("simulated_facts")
        return cls(
            id=payload["task_result_id"],
            stage=payload["stage"],
            run_id=payload["run_id"],
            run_url=run_url if origin_of(run_url) else None,
            organization=payload["organization_name"],
            workspace=payload["workspace_name"],
            working_directory=(payload.get("workspace_working_directory") or "").lstrip("/"),
            wants_outcomes=isinstance(capabilities, dict) and capabilities.get("outcomes") is True,
            is_simulated=isinstance(facts, dict),
            origin=origin_of(payload["task_result_callback_url"]) or "",
            token=payload["access_token"],
            callback_url=payload["task_result_callback_url"],
            plan_url=payload.get("plan_json_api_url"),
            source_url=payload.get("configuration_version_download_url"),
            run=with_written_facts(run_of(payload), facts if isinstance(facts, dict) else {}),
        )


def run_of(payload: Mapping[str, Any]) -> Run:
    """Read the run from a run task or a notification. A field of the wrong type counts as absent."""
    texts = {name: value for name, value in payload.items() if isinstance(value, str)}
    commit = re.search(r"\b[0-9a-f]{40}\b", texts.get("vcs_commit_url", ""))
    speculative = payload.get("is_speculative")
    return Run(
        organization=texts.get("organization_name"),
        workspace=texts.get("workspace_name"),
        id=texts.get("run_id"),
        workspace_id=texts.get("workspace_id"),
        created_at=texts.get("run_created_at"),
        created_by=texts.get("run_created_by"),
        message=texts.get("run_message"),
        commit_sha=commit[0] if commit else None,
        branch=texts.get("vcs_branch"),
        working_directory=texts.get("workspace_working_directory"),
        speculative=speculative if isinstance(speculative, bool) else None,
        stage=texts.get("stage"),
        task_result_id=texts.get("task_result_id"),
        configuration_version_id=texts.get("configuration_version_id"),
        task_is_advisory=texts.get("task_result_enforcement_level") == "advisory",
    )


def _validate(payload: Any) -> None:
    """Check the request against its schema. jsonschema's messages quote values, so most are not passed on."""
    for error in validator("RunTask").iter_errors(payload):
        cause = error.message if error.validator == "required" else f"{error.json_path} has the wrong type or form"
        raise BadInput(f"This is not a run task request of payload version 1: {cause}. Plans go to /v1/check.")


def sign(body: bytes, key: str) -> str:
    return hmac.digest(os.fsencode(key), body, "sha512").hex()


def signing_key(body: bytes, signature: str, keys: Sequence[str]) -> str | None:
    """Return the key that made the signature, if it is one of ours."""
    return next((key for key in keys if hmac.compare_digest(sign(body, key).encode(), signature.encode())), None)
