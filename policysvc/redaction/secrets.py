"""A plan's one set of secrets, the other texts that give one away, and the one way to take them out of text."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property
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

# The automaton takes tens of bytes for each character, and a secret can be a whole script, so it holds only beginnings.
_BEGINNING = 24

MASK = "(sensitive)"
_MASKS = re.compile(re.escape(MASK))


def texts_in(value: Any) -> Iterator[str]:
    """Yield the strings and numbers in a value, as text."""
    pending = [value]
    for item in pending:
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list | ValueSet):
            pending += item
        elif isinstance(item, str | int | float) and not isinstance(item, bool):
            yield str(item)


def with_parts(texts: Iterable[str]) -> set[str]:
    """Return each text and what a rule can take from it: lines, JSON fields, a URL's password, decoded base64."""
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
    """Return each text, and that text in the other letter case, in base64 and percent-encoded."""
    found: set[str] = set()
    for text in texts:
        data = text.encode(errors="replace")
        standard = base64.b64encode(data).decode()
        encoded = [standard, standard.translate(_URL_SAFE)]
        forms = [text.lower(), text.upper(), *encoded, *(each.rstrip("=") for each in encoded)]
        found.update(form for form in forms if len(form) >= WHOLE_WORD_BELOW)
        found.update([text, quote(data, safe=""), quote_plus(data)] if text.strip() else ())
    return found


def _with_escapes(text: str) -> set[str]:
    """Return a text as sprintf and json.marshal may write it, with quotes, line breaks and angle brackets escaped."""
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


class TextSearch:
    """Finds many texts at once, in a time that does not grow with their number."""

    def __init__(self, texts: Set[str]) -> None:
        self._texts = texts

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of every occurrence, including those that overlap."""
        for last, (matched, lengths) in self._automaton.iter(text) if self._texts else ():
            start = last + 1 - matched
            for end in (start + length for length in lengths):
                if end <= len(text) and text[start:end] in self._texts:
                    yield start, end

    def found_in(self, text: str) -> set[str]:
        return {text[start:end] for start, end in self.spans(text)}

    @cached_property
    def _automaton(self) -> Any:
        import ahocorasick  # a plan without secrets never needs it

        lengths: dict[str, set[int]] = {}
        for text in self._texts:
            lengths.setdefault(text[:_BEGINNING], set()).add(len(text))
        automaton = ahocorasick.Automaton()
        for beginning, possible in lengths.items():
            automaton.add_word(beginning, (len(beginning), tuple(possible)))
        automaton.make_automaton()
        return automaton


class Secrets:
    """A set of secret texts, which it can find and mask."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._values = list(values)

    @cached_property
    def texts(self) -> set[str]:
        return _spellings(self._values)

    @cached_property
    def _search(self) -> TextSearch:
        return TextSearch(self.texts)

    def found_in(self, text: str) -> bool:
        return self.mask(text) != text

    def mask(self, text: str) -> str:
        """Mask each secret, and the password in any URL. Overlapping secrets share a mask, and a mask stays."""
        spans = [match.span(1) for match in URL_PASSWORD.finditer(text)]
        spans += (
            (start, end)
            for start, end in self._search.spans(text)
            if end - start >= WHOLE_WORD_BELOW
            or not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
        )
        if not spans:
            return text
        pieces, done = [], 0
        for start, end in sorted([*spans, *(match.span() for match in _MASKS.finditer(text))]):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def mask_around(self, addresses: Sequence[str], text: str) -> str:
        """Mask a text but not these addresses, which a finding lists in full: a mask would reveal the secret."""
        if (masked := self.mask(text)) == text or not addresses:
            return masked
        spellings = {each for address in addresses for each in (address, json.dumps(address, ensure_ascii=False)[1:-1])}
        pieces = re.split(f"({'|'.join(map(re.escape, sorted(spellings, key=len, reverse=True)))})", text)
        if "".join(map(self.mask, pieces)) != masked:  # a secret reaches across the edge of an address
            return masked
        return "".join(piece if index % 2 else self.mask(piece) for index, piece in enumerate(pieces))


class PlanSecrets(Secrets):
    """Every secret of a plan. The costly part is found when text is first masked.

    `declared` are those that the author made secret: sensitive variables, credentials, and the names and places that
    come from them. They decide whether a fact is secret. The others are values that a provider marks or that are
    called a password. Such a value is often a plain copy of a fact, as when an SSM parameter holds a bucket's name.
    """

    def __init__(
        self, declared: Iterable[str], find_others: Callable[[], Iterable[str]], find_facts: Callable[[], Iterable[str]]
    ) -> None:
        super().__init__(())
        self.declared = Secrets(declared)
        self._find_others = find_others
        self._find_facts = find_facts

    @cached_property
    def texts(self) -> set[str]:
        return self.declared.texts | _spellings(self._find_others())

    @cached_property
    def in_own_words(self) -> Secrets:
        """The part to mask in text that policysvc wrote from facts. It leaves the plan's unmarked names and places."""
        others = {text for text in self.texts - self.declared.texts if len(text) >= WHOLE_WORD_BELOW}
        if others:
            others -= TextSearch(others).found_in("\0".join(self._find_facts()))
        part = Secrets(())
        part.texts = self.declared.texts | others
        return part

    def add(self, texts: Iterable[str]) -> None:
        if new := _spellings(texts) - self.texts:
            self.texts |= new
            for outdated in ("_search", "in_own_words"):
                vars(self).pop(outdated, None)


def _spellings(values: Iterable[Any]) -> set[str]:
    return {form for text in texts_in(list(values)) if text.strip() for form in _with_escapes(text)}
