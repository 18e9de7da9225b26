"""`format` and `formatlist`."""

import re
from collections.abc import Callable
from typing import Any

from policysvc.terraform.source.budget import CHARACTERS_PER_STEP, Budget, require_room
from policysvc.terraform.source.coerce import boolean, may_be_sequence, number, sequence, text, whole
from policysvc.terraform.source.functions.encodings import json_text
from policysvc.terraform.source.functions.strings import characters
from policysvc.terraform.source.unknowns import as_text, derive, joined
from policysvc.terraform.source.values import EvaluationError, PartlyKnown, TextPart, Undecided, Unknown, Unsupported

_VERB = re.compile(r"%(?:%|([-+# 0]*+)(\d*+)(?:\.(\d*+))?(?:\[(\d+)\])?([a-zA-Z])|)")
_MAX_SURE_PLACES = 9


def _format(template: Any, *values: Any) -> str:
    written = text(template)
    parts: list[TextPart] = []
    place = highest = size = end = 0
    for verb in _VERB.finditer(written):
        parts.append(written[end : verb.start()])
        end = verb.end()
        if verb[0] == "%%":
            parts.append("%")
            continue
        place = int(verb[4]) if verb[4] else place + 1
        highest = max(highest, place)
        if not verb[5] or not 1 <= place <= len(values):
            raise EvaluationError("a format string does not fit its arguments")
        width, value = int(verb[2] or 0), values[place - 1]
        require_room(characters=size + width)
        try:
            filled = _filled(verb[5], verb[1], width, None if verb[3] is None else int(verb[3] or 0), value)
        except Undecided:
            is_as_given = (
                isinstance(value, Unknown) and value.is_text and verb[5] in "sv" and not any(verb.groups()[:3])
            )
            parts.append(value if is_as_given else derive(verb[0], value))
        else:
            parts.append(filled)
            size += len(filled)
        size += CHARACTERS_PER_STEP
    if highest < len(values):
        raise EvaluationError("a format string does not fit its arguments")
    return joined([*parts, written[end:]])


def _filled(verb: str, flags: str, width: int, precision: int | None, value: Any) -> str:
    if verb in "dxXobf":
        return _filled_number(verb, flags, width, precision, value)
    if verb == "t":
        return text(boolean(value))
    if verb == "v":
        if isinstance(value, float) or (isinstance(value, int) and abs(value) >= 10**21):
            raise Unsupported("format's %v is not evaluated for this number")
        filled = value if isinstance(value, str) and "#" not in flags else json_text(value)
    elif verb in "sq":
        filled = "".join(characters(text(value))[:precision]) if precision else text(value)
        filled = json_text(filled) if verb == "q" else filled
    else:
        raise Unsupported("a format verb is not evaluated")
    padding = ("0" if "0" in flags else " ") * (width - len(characters(filled)))
    return filled + padding if "-" in flags else padding + filled


def _filled_number(verb: str, flags: str, width: int, precision: int | None, value: Any) -> str:
    is_long = verb == "f" and ((precision or 0) > _MAX_SURE_PLACES or abs(number(value)) > 10**6)
    if "#" in flags or is_long or (verb != "f" and precision is not None):
        raise Unsupported("a format verb is not evaluated")
    sign = "+" if "+" in flags else " " if " " in flags else ""
    layout = f"<{sign}" if "-" in flags else f"{sign}0" if "0" in flags else sign
    if verb == "f":
        return format(number(value), f"{layout}{width or ''}.{6 if precision is None else precision}f")
    return format(whole(value), f"{layout}{width or ''}{verb}")


def _formatlist(template: Any, *values: Any) -> list[Any]:
    lists = {at: sequence(value) for at, value in enumerate(values) if may_be_sequence(value)}
    lengths = {len(items) for items in lists.values()} or {1}
    if len(lengths) > 1:
        raise EvaluationError("formatlist is given lists of different lengths")
    budget, results = Budget(), []
    for row in range(lengths.pop()):
        arguments = [template, *(lists[at][row] if at in lists else value for at, value in enumerate(values))]
        budget.spend_on(arguments)
        try:
            results.append(budget.spend_on(_format(*arguments)))
        except PartlyKnown as partly:
            results.append(as_text(derive("format", *arguments), partly.parts))
        except Undecided:
            results.append(derive("format", *arguments))
    return results


FUNCTIONS: dict[str, Callable[..., Any]] = {"format": _format, "formatlist": _formatlist}
