"""Reads the errors out of an apply log: plain, coloured, `-json` or `TF_LOG`, with or without a CI prefix."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from policysvc.terraform.plan.address import ADDRESS_PATTERN, parse_address, without_keys
from policysvc.terraform.plan.expressions import follow

# Whatever a cloud appends beyond this is a response body, not the cause.
MAX_MESSAGE_LENGTH = 8_000

_TIME = r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x02\x03\ufeff]")
# The time stamp of a CI system or of TF_LOG, then the prefix of Terragrunt, Cloud Build or Azure Pipelines.
_PREFIX = re.compile(
    rf"\s*(?:\[?(?P<time>{_TIME})\]? ?)*"
    r'(?:[\d:.]{12} STD(?:OUT|ERR) (?:\[[^\]]*\] )?\w+: ?|Step #\d+(?: - "[^"]*")?: ?|##\[error\])?'
)
# Windows consoles turn the box characters into other non-ASCII ones.
_GUTTER = re.compile(r"\s*(?:(?:[^\x00-\x7f]+|\|)(?:\s+|$))?")
_PROGRESS = re.compile(
    rf"(?P<address>{ADDRESS_PATTERN})(?: \(deposed object \w+\))?: "
    r"(?P<event>Creating|Modifying|Destroying|Reading|Importing|Refreshing state|Still \w+"
    r"|(?:Creation|Modifications|Destruction|Read|Import) complete)"
)
_ID = re.compile(r"\[id=(.+?)(?:, \w+ elapsed)?\]$|\(ID: (.+?)(?:, \w+ elapsed)?\)$")
_ERROR = re.compile(r"Error: |(?=Creating/Updating )")
_LOG_LEVEL = re.compile(r"\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\]\s+")
_VERTEX_ERROR = re.compile(r'vertex "((?:[^"\\]|\\.)*)" error: ')
_WITH = re.compile(rf"with (?P<address>{ADDRESS_PATTERN}),$")
_SOURCE = re.compile(r'on .+ line \d+(?:, in resource "(?P<type>[\w-]+)" "(?P<label>[\w-]+)")?.*:$')
_QUOTED_SOURCE = re.compile(r"\d+:\s")
_SUMMARY = re.compile(r"Warning: |Apply complete!|Plan: \d|No changes\.|Planning failed")


class LogLine(NamedTuple):
    number: int
    time: str | None
    text: str
    record: dict[str, Any] | None  # of a `-json` log


class LoggedObject(NamedTuple):
    """A progress line that gives an object's id."""

    address: str
    id: str
    event: Literal["in_state", "destroyed"]


@dataclass
class LoggedError:
    line: int
    message: str = field(repr=False)  # may hold secrets
    address: str | None = None
    type: str | None = None
    label: str | None = None
    action: str | None = None  # Terraform's word for what it was doing, such as "Creating"


class Transcript:
    def __init__(self, text: str) -> None:
        self.is_from_terraform = False
        self.sightings: dict[str, list[LoggedObject]] = {}  # by resource type
        self._errors: list[LoggedError] = []
        self._open: LoggedError | None = None
        self._unfinished: dict[str, str] = {}
        self._recorded_at: dict[str, int] = {}
        for line in lines(text):
            self._read(line)
        self._pair_with_steps()
        # A log may hold several attempts, and a later one may have put the object into state.
        self.errors = [error for error in self._errors if self._recorded_at.get(error.address or "", 0) < error.line]

    def _read(self, line: LogLine) -> None:
        text = line.text
        if line.record and line.record.get("type") == "diagnostic":
            self._read_diagnostic(line.number, line.record)
        elif progress := _PROGRESS.match(text):
            self._read_progress(line.number, progress["address"], progress["event"])
            self._read_id(text, progress["address"], progress["event"])
        elif (start := _ERROR.match(text)) and (start[0] or self._open is None):
            self._start(line.number, text[start.end() :])
        elif (level := _LOG_LEVEL.match(text)) or line.record or _SUMMARY.match(text):
            self.is_from_terraform = True
            self._open = None
            if vertex := _VERTEX_ERROR.match(text, level.end() if level else 0):
                self._place(self._start(line.number, text[vertex.end() :]), re.sub(r"\\(.)", r"\1", vertex[1]))
        elif self._open:
            self._continue(self._open, text)

    def _read_diagnostic(self, number: int, record: dict[str, Any]) -> None:
        if follow(record, ("diagnostic", "severity")) == "error":
            parts = (follow(record, ("diagnostic", key)) for key in ("summary", "detail"))
            message = " ".join(part[:MAX_MESSAGE_LENGTH].replace("\n", " ") for part in parts if isinstance(part, str))
            self._place(self._start(number, message), follow(record, ("diagnostic", "address")))
        self._open = None

    def _read_progress(self, number: int, address: str, event: str) -> None:
        self.is_from_terraform = True
        self._open = None
        if event.endswith("complete"):
            self._unfinished.pop(address, None)
            if event.startswith(("Creation", "Import")):
                self._recorded_at[address] = number
        elif event == "Still creating":
            self._unfinished[address] = "Creating"
        elif event != "Refreshing state" and not event.startswith("Still"):
            self._unfinished[address] = event

    def _read_id(self, text: str, address: str, event: str) -> None:
        if event.startswith(("Still", "Importing")) or not (found := _ID.search(text)):
            return
        if (parsed := parse_address(address)) and parsed.mode == "managed":
            sighting = LoggedObject(address, found[1] or found[2], "destroyed" if event == "Destroying" else "in_state")
            self.sightings.setdefault(parsed.type, []).append(sighting)

    def _start(self, number: int, text: str) -> LoggedError:
        self.is_from_terraform = True
        self._open = LoggedError(number, text)
        self._errors.append(self._open)
        return self._open

    def _continue(self, error: LoggedError, text: str) -> None:
        if subject := _WITH.match(text):
            self._place(error, subject["address"])
        elif source := _SOURCE.match(text):
            error.type, error.label = error.type or source["type"], source["label"]
        elif text and len(error.message) < MAX_MESSAGE_LENGTH and not _QUOTED_SOURCE.match(text):
            error.message += f" {text}"

    def _place(self, error: LoggedError, address: Any) -> None:
        if isinstance(address, str) and (parsed := parse_address(address)):
            error.address, error.type = address, parsed.type
        error.action = self._unfinished.get(error.address or "")

    def _pair_with_steps(self) -> None:
        """Give errors without an address that of their step.

        Before 0.15, errors named the block but not the instance. One error and one unfinished step are a pair.
        """
        steps = self._unfinished.keys() - {error.address for error in self._errors}
        steps_of: dict[str, list[str]] = {"": list(steps)}
        for address in steps:
            block = ".".join(without_keys(address).split(".")[-2:])
            steps_of.setdefault(block, []).append(address)
        unplaced = [error for error in self._errors if error.address is None]
        blocks = [f"{error.type}.{error.label}" if error.label else "" for error in unplaced]
        rivals = Counter(blocks) | Counter({"": len(unplaced)})
        for error, block in zip(unplaced, blocks, strict=True):
            found = steps_of.get(block, [])
            if rivals[block] == len(found) == 1 and (block or self._fits(found[0], error)):
                self._place(error, found[0])

    @staticmethod
    def _fits(address: str, error: LoggedError) -> bool:
        """Tell whether an error can be a step's.

        An error without a block may be the backend's, so it must be about an Azure resource like the step.
        """
        return "azurerm_" in address and "Resource Group" in error.message


def lines(text: str, containing: str = "") -> Iterator[LogLine]:
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
        if containing not in raw:
            continue
        line = _ESCAPES.sub("", raw).replace("\xa0", " ")  # text copied from a run's page has no-break spaces
        prefix = _PREFIX.match(line)
        assert prefix
        line = line[prefix.end() :]
        if record := _record(line):
            time = re.fullmatch(_TIME, str(record.get("@timestamp")))
            message = str(record["@message"])[:MAX_MESSAGE_LENGTH].replace("\n", " ")
            yield LogLine(number, time[0] if time else None, message, record)
        else:
            yield LogLine(number, prefix["time"], _GUTTER.sub("", line[:MAX_MESSAGE_LENGTH], count=1).rstrip(), None)


def _record(line: str) -> dict[str, Any] | None:
    if not line.lstrip().startswith("{") or '"@message"' not in line:
        return None
    try:
        record: dict[str, Any] = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if "@message" in record else None
