"""Classifies an error: whether it left an object outside state, and its kind in errors.tsv and kinds.toml."""

import csv
import re
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Literal

from policysvc.apply_log.transcript import LoggedError
from policysvc.terraform.plan.address import parse_address

Cause = Literal["lost_response", "already_exists"]

# A backend's bucket can be in the wrong region too, and no rule judges that.
_NOT_A_CHANGE = re.compile(r".{0,40}\b(?:state(?! machine)|backend(?=[:\"]| config)|workspaces)\b", re.IGNORECASE)
_READING = re.compile(r"(?:error )?(?:reading|retrieving|deleting|when reading)", re.IGNORECASE)
_WHOLE_CLOUDS = {"aws_*", "azurerm_*", "google_*"}


def any_of(*phrases: str) -> re.Pattern[str]:
    """Compile a pattern for text without its spaces, because logs are wrapped anywhere, even inside a word."""
    return re.compile("|".join(phrases).replace(" ", ""), re.IGNORECASE)


_NO_ANSWER = any_of(
    "HTTP response was nil",
    "connection reset by peer",
    "connection was forcibly closed",
    "broken pipe",
    "http2: client connection lost",
    "http2: server sent GOAWAY",
    "context deadline exceeded",
    "Client.Timeout exceeded",
    "i/o timeout",
    '[":](?:unexpected )?EOF',
)
_NEVER_SENT = any_of(
    "dial tcp",
    "proxyconnect",
    "TLS handshake",
    "could not acquire access token",
    "cannot fetch token",
    "failed to refresh cached credentials",
    "checking for (?:the )?presence",
    "checking for (?:an )?existing",
)
_WRITE = any_of(
    '(?:Put|Post|Patch) "?https?://', "polling after Create", "waiting for (?:the )?creation", "Error waiting to create"
)
# Every call to many AWS services is a POST, so only the operation tells a write from a read.
_AWS_OPERATION = re.compile(r"operation error [\w -]{1,60}: (\w+),")
_AWS_WRITES = ("Create", "Put", "Run", "Allocate", "Register", "Import", "Add", "Request", "Change")
_CREATING = re.compile(r"(?:error |failed |failure )?(?:creating|waiting (?:to create|for creation))", re.IGNORECASE)
# AzureRM adds a load balancer's children by updating the load balancer.
_AZURE_CHILD = re.compile(r"updating .{0,40}Load ?Balanc", re.IGNORECASE)
_EXISTS = any_of(
    "already exist",
    "AlreadyOwnedByYou",
    "AlreadyTaken",
    "you already own it",
    "Error 409: The requested bucket name is not available",
    r"Invalid(?:Group|KeyPair|Permission|PlacementGroup)\.Duplicate",
    "Duplicate(?:LoadBalancerName|TargetGroupName|AccessPointName|Listener|Record)",
    "WAFDuplicateItem",
    "(?:Resource|Group|RepositoryName)ExistsException",
    "PipelineNameInUse",
    "QueueNameExists",
    "has already been taken",
    "path is already in use",
    "cannot re-?use a name that is still in use",
    "name must be unique",
    "Another object with the same value for property",
    "duplicate key value violates unique constraint",
)
_PROVISIONER = re.compile(r"[\w-]+ provisioner error|Error running command", re.IGNORECASE)
_OTHER_STEP = re.compile(
    r"(?:error |failed to |unable to |could not )?(?:read|retriev|delet|destroy|updat|modify|renam|mov)(?:e|ing)?\b",
    re.IGNORECASE,
)
FROM_A_CLOUD = any_of(
    "needs to be imported",
    "googleapi:",
    "StatusCode",
    "status code",
    "unexpected status",
    "operation error",
    r"\wException:",
)
_SHARED_NAMESPACE = any_of(
    "BucketAlreadyExists",
    "bucket name is not available",
    "AlreadyTaken",
    "VaultAlreadyExists",
    "(?<!path)(?<!path is)AlreadyInUse",  # a path is in one's own Vault
    "Website with given name",
    "globally unique",
    "Name(?:NotAvailable|Unavailable)",
    "name.{0,60}is (?:not available|already taken)",
    "error creating project.{0,200}already exists",
)


def cause_of(error: LoggedError) -> Cause | None:
    address = parse_address(error.address or "")
    if error.action not in (None, "Creating") or (address and address.mode != "managed"):
        return None
    message = error.message
    words = without_spaces(message)
    is_create = error.action == "Creating" or bool(_CREATING.match(message))
    # An excerpt has no progress lines, and most providers do not say that they were creating.
    is_own = error.type and not _PROVISIONER.match(message) and (is_create or not _OTHER_STEP.match(message))
    if _EXISTS.search(words) and ("needstobeimported" in words or is_own or (is_create and FROM_A_CLOUD.search(words))):
        return "already_exists"
    if not (is_create or _AZURE_CHILD.match(message)) or not _NO_ANSWER.search(words) or _NEVER_SENT.search(words):
        return None
    operation = _AWS_OPERATION.search(message)
    is_write = operation[1].startswith(_AWS_WRITES) if operation else _WRITE.search(words)
    return "lost_response" if is_write else None


def is_global_name(message: str) -> bool:
    """Tell whether the name is unique across a cloud's customers, and the cloud does not say who has it."""
    return bool(_SHARED_NAMESPACE.search(without_spaces(message)))


def without_spaces(text: str) -> str:
    return "".join(text.split())


@dataclass(frozen=True)
class ErrorKind:
    name: str
    cause: str
    meaning: str
    fix: str
    rules: tuple[str, ...]
    no_id: str | None


@dataclass(frozen=True)
class ErrorPattern:
    kind: ErrorKind
    types: list[str]
    pattern: re.Pattern[str]

    def applies_to(self, resource_type: str | None) -> bool:
        if resource_type is None:
            return not _WHOLE_CLOUDS.isdisjoint(self.types)
        return any(fnmatchcase(resource_type, each) for each in self.types)


def kind_of(error: LoggedError) -> ErrorKind | None:
    cause = cause_of(error)
    if cause != "lost_response" and _is_refused_change(error):
        words = without_spaces(error.message)
        for wording in wordings():
            # Only a create can be repaired by an import.
            is_possible = error.action != "Modifying" or wording.kind.no_id
            if is_possible and wording.applies_to(error.type) and wording.pattern.search(words):
                return wording.kind
    return kinds()[cause] if cause else None


def _is_refused_change(error: LoggedError) -> bool:
    address = parse_address(error.address or "")
    if error.action not in (None, "Creating", "Modifying") or (address and address.mode != "managed"):
        return False
    if error.action is None and _READING.match(error.message):
        return False
    return bool(
        error.type or (FROM_A_CLOUD.search(without_spaces(error.message)) and not _NOT_A_CHANGE.match(error.message))
    )


@cache
def kinds() -> dict[str, ErrorKind]:
    table = tomllib.loads((files(__package__) / "kinds.toml").read_text("utf-8"))
    return {
        name: ErrorKind(name, row.get("cause", name), row["meaning"], row["fix"], tuple(row["rules"]), row.get("no_id"))
        for name, row in table.items()
    }


@cache
def wordings() -> list[ErrorPattern]:
    """Read the patterns of errors.tsv, of which the first that matches counts."""
    lines = (files(__package__) / "errors.tsv").read_text("utf-8").splitlines()
    rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [ErrorPattern(kinds()[row["kind"]], row["types"].split(), any_of(row["pattern"])) for row in rows]
