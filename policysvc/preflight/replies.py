"""Reads Terraform's JSON log of a plan of `import` blocks. Only a provider's plain word counts as an answer."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from policysvc.model.errors import BadInput
from policysvc.model.preflight import Outcome
from policysvc.preflight.probes import CALLERS_ACCOUNT
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

_ABSENT = "Cannot import non-existent remote object"
_IMPORTED_TO = re.compile(r'import an existing object to "([\w.-]+)"')
_NOT_INSTALLED = ("Inconsistent dependency lock file", "Required plugins are not installed")

_SERVICE_ACCOUNT = r'Unable to fetch service account "{id}" from Kubernetes: serviceaccounts "{name}" not found'
_SENTENCES = {
    "aws_codedeploy_app": r"reading CodeDeploy Application \({name}\): couldn't find resource",
    "aws_codedeploy_deployment_group": r"reading CodeDeploy Deployment Group \({name}\): couldn't find resource",
    "aws_kinesis_stream": "couldn't find resource",
    "aws_opensearch_domain": r"reading OpenSearch Domain \({name}\): couldn't find resource",
    "helm_release": r"Error getting release: Unable to get Helm release {name}: release: not found",
    "kubectl_manifest": r'failed to get resource \S+ \w+ {name} from kubernetes: [\w.-]+ "{name}" not found',
    "kubernetes_manifest": r'Failed to get resource \S.* from API: [\w.-]+ "{name}" not found',
    "kubernetes_service_account": _SERVICE_ACCOUNT,
    "kubernetes_service_account_v1": _SERVICE_ACCOUNT,
}


class NotInstalled(BadInput):
    """The folder lacks the providers that its lock file lists."""


class Reply(NamedTuple):
    outcome: Outcome
    import_id: str
    error: str = ""  # not yet masked
    is_own_error: bool = False  # the error names this object, and is not merely one of the plan's
    was_cut_off: bool = False  # Terraform did not end by itself


def read_replies(lines: Iterable[str], asked: Sequence[tuple[str, str, str]], failure: str | None) -> list[Reply]:
    """Return a reply for each of `asked`: an import's address, its id, and the data source that tells its account.

    `failure` says why Terraform did not end by itself.
    """
    absent, errors, read = set(), [], {}
    for entry in _entries(lines):
        diagnostic, hook = entry.get("diagnostic") or {}, entry.get("hook") or {}
        if entry.get("type") in ("refresh_complete", "apply_complete"):
            read[hook["resource"]["addr"]] = hook.get("id_value")
        elif diagnostic.get("summary") in _NOT_INSTALLED:
            raise NotInstalled("the folder's providers are not installed")
        elif diagnostic.get("summary") == _ABSENT:
            absent.update(_IMPORTED_TO.findall(diagnostic["detail"]))
        elif diagnostic.get("severity") == "error" and not _is_about_written_configuration(diagnostic):
            text = f"{diagnostic['summary']}: {diagnostic.get('detail', '')}"
            errors.append(" ".join(text.split()).removesuffix(":"))
    absent |= not_found(((at, text) for at, text, _ in asked if at not in absent and at not in read), errors)
    replies = []
    for address, written_id, caller in asked:
        import_id = written_id.replace(CALLERS_ACCOUNT, read.get(caller) or CALLERS_ACCOUNT)
        # Terraform says which objects are absent only at its end. Until then, only an id shows that one is there.
        if address not in absent and address in read and (read[address] or not failure):
            replies.append(Reply(Outcome.FOUND, import_id))
        elif address in absent:
            replies.append(Reply(Outcome.ABSENT, import_id))
        elif failure:
            replies.append(Reply(Outcome.UNANSWERED, import_id, failure, was_cut_off=True))
        elif own := _error_about(errors, address, import_id):
            replies.append(Reply(Outcome.UNANSWERED, import_id, own, is_own_error=True))
        else:
            replies.append(Reply(Outcome.UNANSWERED, import_id, next(iter(errors), "Terraform said nothing of it")))
    return replies


def _is_about_written_configuration(diagnostic: Json) -> bool:
    """The configuration that Terraform writes for a found object is often invalid, and is of no interest."""
    return str(follow(diagnostic, ("range", "filename"))).endswith("found.tf")


def _entries(lines: Iterable[str]) -> Iterator[Json]:
    """Yield the entries of the log, and skip plain text such as a crash prints."""
    for line in lines:
        with suppress(ValueError):
            if isinstance(entry := json.loads(line), dict):
                yield entry


def _error_about(errors: Sequence[str], address: str, import_id: str) -> str | None:
    """Return the error about one import. Errors have no address, but most quote the id or its last part."""
    for text in (address, import_id, re.split(r"[/:]", import_id.partition("@")[0])[-1]):
        quoted = re.compile(rf"(?<![\w.-]){re.escape(text)}(?![\w-]|\.\w)")
        if found := next(filter(quoted.search, errors), None) if text else None:
            return found
    return None


def not_found(unread: Iterable[tuple[str, str]], errors: Sequence[str]) -> set[str]:
    """Return the addresses that an error calls absent, among `unread`: each unanswered import's address and id.

    Some importers pass on their server's "not found" as an error. Only that whole sentence means absent.
    """
    by_sentence = defaultdict(list)
    for address, import_id in unread:
        kind = address.partition(".")[0]
        if kind == "aws_kinesis_stream" and any("Kinesis" in error for error in errors):
            continue  # its sentence names nothing, and so may be another type's
        if sentence := _SENTENCES.get(kind):
            name = re.escape(_name_in(kind, import_id))
            by_sentence[sentence.format(id=re.escape(import_id), name=name)].append(address)
    # A sentence does not say which cluster or namespace it is about, so each namesake needs one of its own.
    # Terraform prints equal errors once, and such namesakes then stay unanswered.
    return {
        address
        for sentence, addresses in by_sentence.items()
        if sum(bool(re.fullmatch(sentence, error)) for error in errors) == len(addresses)
        for address in addresses
    }


def _name_in(kind: str, import_id: str) -> str:
    if kind == "kubectl_manifest":
        return import_id.split("//")[2] if import_id.count("//") > 1 else import_id
    if kind.startswith("aws_"):
        return import_id.partition("@")[0]
    return import_id.rpartition("name=" if kind == "kubernetes_manifest" else "/")[2]
