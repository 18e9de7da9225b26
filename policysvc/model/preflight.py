"""What a preflight learned about the objects that a plan creates."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self, TypedDict

_MAX_NOTES = 5


class Outcome(StrEnum):
    FOUND = "found"
    ABSENT = "absent"
    UNANSWERED = "unanswered"


class Answer(TypedDict):
    """The answer about one object, as rules read it in `input.estate.preflight`."""

    outcome: str
    asked: bool  # False if its id is not known, or if its parent is absent
    import_id: str | None  # the id that resolved; None for an object that is there and may be another tenant's
    reason: str | None  # why there is no answer


Answers = Mapping[str, Answer]  # by address


def answer(outcome: Outcome, *, asked: bool = True, import_id: str | None = None, reason: str | None = None) -> Answer:
    return {"outcome": outcome.value, "asked": asked, "import_id": import_id, "reason": reason}


def notes_on_unasked(answers: Answers) -> list[str]:
    """Return warnings about the objects that were not asked about. An unanswered question is an unchecked entry."""
    reasons = Counter(each["reason"] for each in answers.values() if each["reason"] and not each["asked"])
    return [
        f"The preflight did not ask about {number:,} new {'object' if number == 1 else 'objects'}: {reason}."
        for reason, number in reasons.most_common(_MAX_NOTES)
    ]


@dataclass(frozen=True)
class Preflight:
    """The counts of a preflight's questions and answers, for a report."""

    asked: int
    found: int
    unanswered: int

    @classmethod
    def of(cls, answers: Mapping[str, Any]) -> Self | None:
        outcomes = [each["outcome"] for each in answers.values() if each["asked"]]
        return (
            cls(len(outcomes), outcomes.count(Outcome.FOUND), outcomes.count(Outcome.UNANSWERED)) if outcomes else None
        )
