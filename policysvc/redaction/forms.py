"""The other texts that give a secret away."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from policysvc.terraform.source.values import ValueSet

# A shorter secret is masked only as a whole word, or it would eat into every other word.
WHOLE_WORD_BELOW = 6
# A password may hold "@" or "/", but a number before "/" or "?" is a port.
URL_PASSWORD = re.compile(r'://[^\s/:\["]*:(?!\d+[/?])([^\s/"]+|[^\s@"]{1,256})@')
_BASE64 = re.compile(r"[\w+/\r\n-]{6,}={0,2}\s*", re.ASCII)
_URL_SAFE = str.maketrans("+/", "-_")
_STANDARD = str.maketrans("-_", "+/", "= \t\r\n")


def texts_in(value: Any) -> Iterator[str]:
    """The strings and numbers in a value, as text."""
    pending = [value]
    for item in pending:
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list | ValueSet):
            pending += item
        elif isinstance(item, str | int | float) and not isinstance(item, bool):
            yield str(item)


def with_parts(texts: Iterable[str]) -> set[str]:
    """Each text and what a rule can take out of it: lines, JSON fields, a URL's password and what base64 hides."""
    found = set(texts)
    pending = list(found)
    for text in pending:
        passwords = URL_PASSWORD.findall(text)
        parts = {*passwords, *map(unquote, passwords)}
        parts.update(part for part in _parts(text) if len(part) >= WHOLE_WORD_BELOW)
        pending += parts - found
        found |= parts
    return found


def with_encodings(texts: Iterable[str]) -> set[str]:
    """Each text, and that text in the other letter case, in base64 and percent-encoded."""
    found: set[str] = set()
    for text in texts:
        data = text.encode(errors="replace")
        standard = base64.b64encode(data).decode()
        encoded = [standard, standard.translate(_URL_SAFE)]
        forms = [text.lower(), text.upper(), *encoded, *(each.rstrip("=") for each in encoded)]
        found.update(form for form in forms if len(form) >= WHOLE_WORD_BELOW)
        found.update([text, quote(data, safe=""), quote_plus(data)] if text.strip() else ())
    return found


def with_escapes(text: str) -> set[str]:
    """sprintf and json.marshal escape quotes, line breaks and, in Go, angle brackets."""
    if text.isalnum():
        return {text}
    escaped = json.dumps(text, ensure_ascii=False)[1:-1]
    return {text, escaped, re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", escaped)}


def _parts(text: str) -> Iterator[str]:
    yield from (line.strip() for line in text.splitlines())
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            yield from texts_in(json.loads(text))
    elif _BASE64.fullmatch(text):
        with suppress(ValueError):
            yield base64.b64decode(text.translate(_STANDARD) + "==").decode()
