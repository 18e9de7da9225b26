"""Lists the failures of an apply log that are of a known kind, each with its import id or the name's holder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from policysvc.apply_log.kinds import ErrorKind, cause_of, is_global_name, kind_of, kinds
from policysvc.apply_log.stated_ids import documented_type, stated_id, stated_name
from policysvc.apply_log.transcript import LoggedError, LoggedObject, Transcript
from policysvc.inventory.views.import_ids import form_of

NOT_IN_LOG = "the log does not hold every part of it; --plan may supply the rest"
NO_TYPE = "the log does not say which type of resource failed"
OTHER_ID = "the error is about the object that was refused, and the one that exists may have another id"
STRANGERS_NAME = "the name is unique across all of the cloud's customers, so the object may not be yours"

# Names that hold one of these are not told apart from a longer name or a path.
_NAME_CHARACTER = r"[\w/@-]"


@dataclass(frozen=True)
class Failure:
    address: str | None
    kind: ErrorKind
    import_id: str | None
    why_no_id: str | None
    type: str | None
    line: int
    message: str = field(repr=False, compare=False)  # may hold secrets: match against it, never show it
    held_by: str | None = None

    @property
    def cause(self) -> str:
        return self.kind.cause

    @property
    def awaits_plan(self) -> bool:
        return self.why_no_id in (NOT_IN_LOG, NO_TYPE)


def failures_in(transcript: Transcript) -> list[Failure]:
    """List one failure for each resource and cause, though TF_LOG and retries repeat an error."""
    found: dict[object, Failure] = {}
    for error in transcript.errors:
        if kind := kind_of(error):
            failure = _failure(error, kind)
            key = (failure.address or failure.import_id or failure.line, failure.cause)
            if key not in found or (failure.import_id and not found[key].import_id):
                found[key] = failure
    return with_holders(list(found.values()), transcript)


def lost_creates(transcript: Transcript) -> list[Failure]:
    """Return the failures whose own object may exist outside state. Any other create was simply refused."""
    lines = {error.line for error in transcript.errors if cause_of(error)}
    return [failure for failure in failures_in(transcript) if failure.line in lines and not failure.kind.no_id]


def with_holders(found: list[Failure], transcript: Transcript) -> list[Failure]:
    """Withdraw the import of each object that the log shows in state, or being destroyed."""
    # After a lost create, the object in the way is the lost one and not its predecessor.
    lost = {failure.address for failure in found if failure.cause == "lost_response"}
    return [
        _with_holder(each, transcript) if each.cause == "already_exists" and each.address not in lost else each
        for each in found
    ]


def no_form(resource_type: str) -> str:
    return f"policysvc knows no way to derive one for {resource_type}"


def _with_holder(failure: Failure, transcript: Transcript) -> Failure:
    sightings = transcript.sightings.get(failure.type or "", [])
    found = holder(failure.address, failure.import_id, failure.message, sightings)
    # The errors about a key name the parent and the neighbours too, so a mention proves nothing.
    if found is None or failure.held_by or failure.kind.name == "key_taken":
        return failure
    is_leaving = found.event == "destroyed" or found.address == failure.address
    kind = kinds()["name_not_freed" if is_leaving else "created_twice"]
    if failure.kind.name == "deleted_name":
        kind = failure.kind
    return replace(failure, kind=kind, import_id=None, why_no_id=kind.no_id, held_by=found.address)


def _failure(error: LoggedError, kind: ErrorKind) -> Failure:
    message = error.message
    resource_type = error.type or documented_type(message)
    is_doubtful = kind.cause == "already_exists" and is_global_name(message)
    is_rival = kind.name == "only_one_allowed" and (resource_type or "").startswith("aws_")
    withheld = kind.no_id or (STRANGERS_NAME if is_doubtful else OTHER_ID if is_rival else None)
    import_id = None if withheld else stated_id(message, kind.cause, resource_type)
    why_no_id = None if import_id else withheld or _why_not_stated(resource_type)
    return Failure(error.address, kind, import_id, why_no_id, resource_type, error.line, message)


def _why_not_stated(resource_type: str | None) -> str:
    if resource_type is None:
        return NO_TYPE
    return NOT_IN_LOG if form_of(resource_type) else no_form(resource_type)


def holder(
    address: str | None, import_id: str | None, message: str, sightings: Sequence[LoggedObject]
) -> LoggedObject | None:
    """Return the last of `sightings`, which are of the failed resource's type, that is about the refused name."""
    name = import_id or stated_name(message)
    for sighting in reversed(sightings):
        if _is_same(name, sighting.id) if name else _is_mentioned(sighting.id, message):
            return sighting
    # Google's "Requested entity already exists" names nothing.
    names_nothing = not name and not re.search(r"""["'(/]""", message)
    own = (each for each in sightings if each.address == address and each.event == "destroyed")
    return next(own, None) if names_nothing else None


def _is_same(name: str, identifier: str) -> bool:
    if name.lower().startswith("/subscriptions/"):
        return name.lower() == identifier.lower()
    if identifier.startswith("arn:") and not name.startswith("arn:"):
        # Secrets Manager adds six characters, and a load balancer's ARN ends with a number of its own.
        return (
            re.search(rf"[:/]{re.escape(name)}(?:(?<=:secret:{re.escape(name)})-\w{{6}}|/[0-9a-f]{{16}})?$", identifier)
            is not None
        )
    if name.startswith("projects/") and "/" not in identifier:
        return name.endswith(f"/{identifier}")
    return name == identifier or (identifier.endswith(f"/{name}") and identifier.startswith("https://"))


def _is_mentioned(identifier: str, message: str) -> bool:
    spellings = {identifier, re.split("[/:]", identifier)[-1]} - {""}
    # A bare word of the message, such as "instance", is no name unless it is set apart.
    return any(
        re.search(
            rf"(?<!{_NAME_CHARACTER}){re.escape(each)}(?!{_NAME_CHARACTER})" + "[\"'):]" * each.isalpha(), message
        )
        for each in spellings
    )
