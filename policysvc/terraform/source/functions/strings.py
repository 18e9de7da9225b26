"""Functions over strings, with `format` and Go's regular expressions, which `regex` runs under a time limit."""

import math
import posixpath
import re
from collections.abc import Callable, Sequence
from typing import Any

from policysvc.terraform.source.budget import CHARACTERS_PER_STEP, Budget, OverBudget, require_room
from policysvc.terraform.source.coerce import boolean, may_be_sequence, number, sequence, text, whole
from policysvc.terraform.source.functions.encodings import json_text
from policysvc.terraform.source.values import (
    EvaluationError,
    PartlyKnown,
    TextPart,
    Undecided,
    Unknown,
    Unsupported,
    as_text,
    derive,
    joined,
)

_VERB = re.compile(r"%(?:%|([-+# 0]*+)(\d*+)(?:\.(\d*+))?(?:\[(\d+)\])?([a-zA-Z])|)")
_MAX_SURE_PLACES = 9

_TIMEOUT_SECONDS = 0.25
_MAX_PATTERN_LENGTH = 2000
_MAX_NESTED_REPEATS = 100_000
_MAX_MATCHES = 10_000
_PATTERN_PART = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*+\]|\(\?<?[=!]|\(\?[^:)<]*|[*+?}]\+|\{,|.", re.DOTALL)
_NOT_IN_GO = re.compile(r"\\[1-9ZGKRXh]|\(\?<?[=!]|[*+?]\+")
_UNLIKE_GO = re.compile(r"\\[QC]|\{,|\}\+|\(\?(?!P$)[^:)<]*[^ims?(-].*")
_GROUP_REFERENCE = re.compile(r"\$(?:(\$)|\{(\w+)\}|(\w+))", re.ASCII)


def characters(string: str) -> Sequence[str]:
    """Split a string into what Terraform counts as characters: a letter and its accents are one."""
    if string.isascii() and "\r\n" not in string:
        return string
    import regex  # slow to import, and seldom needed

    return list(regex.findall(r"\X", string))


def _recased(string: str, change: Callable[[str], str]) -> str:
    """Change case letter by letter, as Terraform does, so that a sharp s never becomes SS."""
    if string.isascii():
        return change(string)
    return "".join(changed if len(changed := change(letter)) == 1 else letter for letter in string)


def _title(value: Any) -> str:
    starts = r"(?:^|(?<=[\s\x00-/:-@\[-^`{-\x7f]))\w"
    return re.sub(starts, lambda letter: _recased(letter[0], str.title), text(value))


def _substr(value: Any, offset: Any, length: Any) -> str:
    rest = characters(text(value))[whole(offset) :]
    takes_all = whole(length) < 0 or (whole(length) == 0 and whole(offset) < 0)  # the second is Terraform's quirk
    return "".join(rest if takes_all else rest[: whole(length)])


def _join(separator: Any, first: Any, *others: Any) -> str:
    members = [item for items in (first, *others) for item in sequence(items)]
    parts = [item if isinstance(item, Unknown) else text(item) for item in members]
    require_room(characters=len(text(separator)) * len(parts))
    return joined([piece for part in parts for piece in (text(separator), part)][1:])


def _split(separator: Any, value: Any) -> list[str]:
    return text(value).split(text(separator)) if text(separator) else list(text(value))


def _indent(spaces: Any, value: Any) -> str:
    if whole(spaces) < 0:
        raise EvaluationError("an indent is negative")
    require_room(characters=whole(spaces) * (text(value).count("\n") + 1))
    return text(value).replace("\n", "\n" + " " * whole(spaces))


def _basename(value: Any) -> str:
    path = text(value)
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


def _dirname(value: Any) -> str:
    return posixpath.normpath(re.sub("^/+", "/", posixpath.dirname(text(value))))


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


def _compiled(pattern: str, subject: str) -> Any:
    import regex  # slow to import, and seldom needed

    if len(pattern) > _MAX_PATTERN_LENGTH:
        raise OverBudget
    nested_counts = [max(int(count), 1) for count in re.findall(r"[)}]\??\{(\d+)", pattern)]
    widest = max(map(int, re.findall(r"\{(\d+)", pattern)), default=1)
    if math.prod(nested_counts) * widest > _MAX_NESTED_REPEATS:
        raise OverBudget
    parts = _PATTERN_PART.findall(pattern)
    if any(_NOT_IN_GO.fullmatch(part) for part in parts):
        raise EvaluationError("a regular expression is not valid")
    needs_unicode = not subject.isascii() and re.search(r"\\[pP]|\(\?\w*i", pattern)
    if needs_unicode or any(_UNLIKE_GO.fullmatch(part) for part in parts):
        raise Unsupported("a regular expression uses a form that is not evaluated")
    # Without the m flag, Go's $ does not match before a last line end.
    ends = {r"\z": r"\Z"} if re.search(r"\(\?\w*m", pattern) else {r"\z": r"\Z", "$": r"\Z"}
    try:
        return regex.compile("".join(ends.get(part, part) for part in parts), regex.ASCII)
    except regex.error:
        raise Unsupported("a regular expression is not valid, or uses a form that is not evaluated") from None


def _matches(pattern: Any, subject: Any) -> list[Any]:
    found: list[Any] = []
    compiled, at = _compiled(text(pattern), text(subject)), 0
    try:
        for match in compiled.finditer(text(subject), timeout=_TIMEOUT_SECONDS):
            # Go skips an empty match that touches the last one, and moves on after any empty match.
            if match.start() >= at and not (found and match.start() == match.end() == found[-1].end()):
                found.append(match)
            at = match.end() + (match.start() == match.end())
            if len(found) > _MAX_MATCHES:
                raise OverBudget
    except TimeoutError:
        raise OverBudget from None
    require_room(characters=len(text(subject)) * compiled.groups)
    return found


def _captured(match: Any) -> Any:
    named = match.groupdict()
    if named and len(named) < len(match.groups()):
        raise EvaluationError("a regular expression mixes named and unnamed groups")
    return named or list(match.groups()) or match[0]


def _regex(pattern: Any, subject: Any) -> Any:
    matches = _matches(pattern, subject)
    if not matches:
        raise EvaluationError("a regular expression does not match")
    return _captured(matches[0])


def _expanded(replacement: str, match: Any) -> str:
    def group(reference: re.Match[str]) -> str:
        name = reference[2] or reference[3]
        if name and name.isdecimal():
            return (match[int(name)] if int(name) <= len(match.groups()) else None) or ""
        return reference[1] or match.groupdict().get(name) or ""

    return _GROUP_REFERENCE.sub(group, replacement)


def _replace(value: Any, search: Any, replacement: Any) -> str:
    subject, wanted, new = text(value), text(search), text(replacement)
    if len(wanted) < 2 or not wanted.startswith("/") or not wanted.endswith("/"):
        require_room(characters=subject.count(wanted) * len(new))
        return subject.replace(wanted, new)
    matches = _matches(wanted[1:-1], subject)
    require_room(characters=len(matches) * len(new) + new.count("$") * len(subject))
    pieces, at = [], 0
    for match in matches:
        pieces += [subject[at : match.start()], _expanded(new, match)]
        at = match.end()
    return "".join(pieces) + subject[at:]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "basename": _basename,
    "chomp": lambda value: text(value).rstrip("\r\n"),
    "dirname": _dirname,
    "endswith": lambda value, suffix: text(value).endswith(text(suffix)),
    "format": _format,
    "formatlist": _formatlist,
    "indent": _indent,
    "join": _join,
    "lower": lambda value: _recased(text(value), str.lower),
    "regex": _regex,
    "regexall": lambda pattern, subject: [_captured(match) for match in _matches(pattern, subject)],
    "replace": _replace,
    "split": _split,
    "startswith": lambda value, prefix: text(value).startswith(text(prefix)),
    "strcontains": lambda value, part: text(part) in text(value),
    "strrev": lambda value: "".join(reversed(characters(text(value)))),
    "substr": _substr,
    "title": _title,
    "tostring": lambda value: value if value is None or isinstance(value, Unknown) else text(value),
    "trim": lambda value, cutset: text(value).strip(text(cutset)),
    "trimprefix": lambda value, prefix: text(value).removeprefix(text(prefix)),
    "trimspace": lambda value: text(value).strip(),
    "trimsuffix": lambda value, suffix: text(value).removesuffix(text(suffix)),
    "upper": lambda value: _recased(text(value), str.upper),
}
