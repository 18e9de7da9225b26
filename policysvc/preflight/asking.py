"""Puts probes to their providers, and turns the replies into answers.

Objects without a new parent are asked about first. A second round is needed only if one of them is there.
"""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from policysvc.inventory.model import grouped
from policysvc.model.preflight import Answer, Answers, Outcome, answer
from policysvc.preflight.azure_names import can_check, check_names
from policysvc.preflight.probes import Probe
from policysvc.preflight.replies import Reply
from policysvc.preflight.terraform import Connection, Question, Terraform
from policysvc.redaction.secrets import Secrets

MAX_PROBES = 2_000
_MAX_REASON_LENGTH = 300
_PROVIDERS_AT_ONCE = 4
_FIRST_ROUNDS_SHARE = 0.7  # of the time, so that one stalled import leaves some to confirm what was found
# The AWS provider calls a bucket absent when S3 refuses to show it. For this part of a bucket, it tells the two apart.
_PART_OF_BUCKET = "aws_s3_bucket_request_payment_configuration"
_TYPE = re.compile(r"[A-Za-z_][\w-]*")
# S3 and Cloud Storage say 404 of a bucket that is not there, whoever asks.
_BUCKET_IS_THERE = {
    "aws_s3_bucket": r"S3 Bucket [\w ]*\({name}\).*operation error S3: \w+, .*StatusCode: (403|301)",
    "google_storage_bucket": r'Storage Bucket "{name}": googleapi: Error 403',
}

# For each provider configuration: how to ask through it, or the answer for everything that goes through it.
Connections = Mapping[str, Connection | Answer]

_SECRET_NAME = re.compile("TOKEN|SECRET|PASSWORD|KEY|CREDENTIALS|^TF_VAR_", re.IGNORECASE)
_SHORTEST = 6  # a shorter value, such as `true`, would hide ordinary words


class ProbeRunner:
    """Runs one preflight's probes, within its time and its limit on questions."""

    def __init__(
        self,
        terraform: Terraform,
        connections: Connections,
        mask: Callable[[str], str],
        seconds: float,
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._terraform = terraform
        self._connections = connections
        self._mask = mask
        self._deadline = time.monotonic() + seconds
        self._progress = progress
        self._left = MAX_PROBES

    def answers(self, probes: Sequence[Probe]) -> Answers:
        by_address = {probe.address: probe for probe in probes}
        first = [probe for probe in probes if not probe.parents]
        replies = self._ask(first, _FIRST_ROUNDS_SHARE)
        answers = {probe.address: self._answer(probe, replies.get(probe)) for probe in first}
        children = [probe for probe in probes if probe.parents]
        implied = {probe: _implied(probe, by_address, answers) for probe in children}
        later = [probe for probe in children if implied[probe] is None]
        doubtful = [probe for probe, reply in replies.items() if _may_be_there(probe, reply)]
        controls = {
            _kind(each): each._replace(import_id=each.control_id) for each in (*doubtful, *later) if each.control_id
        }
        replies |= self._ask([*later, *controls.values()])
        for probe in (*doubtful, *later):
            control = replies.get(controls[_kind(probe)]) if _kind(probe) in controls else None
            answers[probe.address] = self._answer(probe, replies.get(probe), control)
        # The controls may have shown that a parent is another tenant's.
        answers |= {
            probe.address: _implied(probe, by_address, answers) or each for probe, each in implied.items() if each
        }
        return answers | self._worldwide_names(
            [probe for probe in first if answers[probe.address]["outcome"] == Outcome.ABSENT]
        )

    def _worldwide_names(self, absent: Sequence[Probe]) -> dict[str, Answer]:
        answers: dict[str, Answer] = {}
        for provider, own in grouped((probe.provider, probe) for probe in absent if can_check(probe)).items():
            if isinstance(connection := self._connections[provider], Connection):
                self._progress(f"Asking Azure about {len(own):,} worldwide {'name' if len(own) == 1 else 'names'}")
                found = check_names(own, connection, self._terraform, self._deadline, self._shown)
                answers |= zip((probe.address for probe in own), found, strict=True)
        return answers

    def _shown(self, reason: str) -> str:
        return self._mask(reason)[:_MAX_REASON_LENGTH]

    def _ask(self, probes: Sequence[Probe], share_of_time: float = 1) -> dict[Probe, Reply]:
        """Ask one round. Each provider has its own process, so one that fails or hangs costs the others nothing."""
        questions = {probe: question for probe in probes if (question := self._question(probe))}
        within_limit = list(questions)[: self._left]
        self._left -= len(within_limit)
        by_source = grouped((probe.source, probe) for probe in within_limit)

        def ask(source: str) -> dict[Probe, Reply]:
            own = by_source[source]
            self._progress(
                f"Asking {source.partition('/')[2]} about {len(own):,} {'object' if len(own) == 1 else 'objects'}"
            )
            buckets = [probe for probe in own if probe.type == "aws_s3_bucket"]
            parts = [questions[probe]._replace(type=_PART_OF_BUCKET) for probe in buckets]
            seconds = (self._deadline - time.monotonic()) * share_of_time
            got = self._terraform.ask(source, [*(questions[probe] for probe in own), *parts], seconds)
            replies = dict(zip(own, got[: len(own)], strict=True))
            for bucket, part in zip(buckets, got[len(own) :], strict=True):
                replies[bucket] = _with_its_part(replies[bucket], part)
            return replies

        too_many = f"a preflight asks about at most {MAX_PROBES:,} objects"
        replies = {probe: Reply(Outcome.UNANSWERED, each.import_id, too_many) for probe, each in questions.items()}
        with ThreadPoolExecutor(_PROVIDERS_AT_ONCE) as pool:
            for found in pool.map(ask, by_source):
                replies |= found
        return replies

    def _question(self, probe: Probe) -> Question | None:
        connection = self._connections[probe.provider]
        if probe.import_id and isinstance(connection, Connection) and _TYPE.fullmatch(probe.type):
            return Question(probe.type, probe.import_id, connection)
        return None

    def _answer(self, probe: Probe, reply: Reply | None, control: Reply | None = None) -> Answer:
        """Turn a reply into an answer. `control` is the reply about a name that nothing has."""
        if reply is None:
            connection = self._connections[probe.provider]
            if probe.import_id and not isinstance(connection, Connection):
                return connection
            return answer(Outcome.UNANSWERED, asked=False, reason="the id is sensitive, or not known")
        if reply.outcome is Outcome.FOUND and control and control.outcome is Outcome.FOUND:
            return answer(Outcome.UNANSWERED, reason="its provider finds an object of this type whatever the name")
        if reply.outcome is Outcome.FOUND and control and control.outcome is Outcome.UNANSWERED and control.was_cut_off:
            return answer(Outcome.UNANSWERED, reason=control.error)
        if reply.outcome is not Outcome.UNANSWERED:
            return answer(reply.outcome, import_id=reply.import_id if reply.outcome is Outcome.FOUND else None)
        # Bad credentials are refused too, but they are refused for the control as well.
        if _may_be_there(probe, reply) and control and control.outcome is Outcome.ABSENT:
            return answer(Outcome.FOUND)
        return answer(Outcome.UNANSWERED, reason=self._shown(reply.error))


def _kind(probe: Probe) -> tuple[str, str]:
    return probe.provider, probe.type


def _with_its_part(bucket: Reply, part: Reply) -> Reply:
    if bucket.outcome is not Outcome.ABSENT:
        return bucket
    if part.outcome is Outcome.FOUND:
        return Reply(Outcome.UNANSWERED, bucket.import_id, "S3 shows one of its settings, but not the bucket")
    return part


def _may_be_there(probe: Probe, reply: Reply) -> bool:
    refusal = _BUCKET_IS_THERE.get(probe.type) if reply.is_own_error and probe.name else None
    is_refused = refusal and re.search(refusal.format(name=re.escape(probe.name or "")), reply.error)
    return reply.outcome is Outcome.FOUND or bool(is_refused)


def _holds_nothing_of_ours(parent: Answer) -> bool:
    return parent["outcome"] == Outcome.ABSENT or (parent["outcome"] == Outcome.FOUND and not parent["import_id"])


def _implied(child: Probe, by_address: Mapping[str, Probe], answers: Answers) -> Answer | None:
    """Return what the answers about a child's ancestors imply, or None if it has to be asked about.

    A parent that has no probe is surely new: the cloud picks its id, or the plan destroys its predecessor.
    """
    ancestors = list(child.parents)
    for address in ancestors:
        parent = by_address.get(address)
        if parent is None or (address in answers and _holds_nothing_of_ours(answers[address])):
            return answer(Outcome.ABSENT, asked=False)
        ancestors += [each for each in parent.parents if each not in ancestors]
    known = [answers[address] for address in ancestors if address in answers and answers[address]["asked"]]
    is_futile = child.import_id and known and all(each["outcome"] == Outcome.UNANSWERED for each in known)
    return known[0] if is_futile else None


def credentials_in(environment: Mapping[str, str]) -> Secrets:
    return Secrets(
        value for name, value in environment.items() if _SECRET_NAME.search(name) and len(value) >= _SHORTEST
    )
