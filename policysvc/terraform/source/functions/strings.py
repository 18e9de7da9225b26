"""Functions over strings."""

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import Any

from policysvc.terraform.source.budget import require_room
from policysvc.terraform.source.coerce import sequence, text, whole
from policysvc.terraform.source.unknowns import joined
from policysvc.terraform.source.values import EvaluationError, Unknown


def characters(string: str) -> Sequence[str]:
    """What Terraform counts: a letter and its accents are one character."""
    if string.isascii() and "\r\n" not in string:
        return string
    import regex

    return list(regex.findall(r"\X", string))


def _recased(string: str, change: Callable[[str], str]) -> str:
    """Terraform changes case letter by letter, so a sharp s never becomes SS."""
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


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "basename": _basename,
    "chomp": lambda value: text(value).rstrip("\r\n"),
    "dirname": _dirname,
    "endswith": lambda value, suffix: text(value).endswith(text(suffix)),
    "indent": _indent,
    "join": _join,
    "lower": lambda value: _recased(text(value), str.lower),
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
