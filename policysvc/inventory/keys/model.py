"""A claim, and what it is made of: the key that must be unique, and the scope in which it must.

The policy input and the ledger hold keys and scopes in the encodings given here, so those must not change.
"""

import re
from enum import StrEnum
from typing import NamedTuple, Self

from policysvc.inventory.model import Fact
from policysvc.providers.keys import LOCATING

PIECE_SEPARATOR = " / "
# A scope has parts of its own for the location and the account, so these attributes give no parent.
NOT_PARENTS = LOCATING | {"project"}


class UniqueKey(NamedTuple):
    namespace: str  # types that share one compete for keys
    text: str  # the name, folded if case is ignored; if it is not known, its origin
    is_known: bool = True


class PartKind(StrEnum):
    KNOWN = "known"
    UNKNOWN = "unknown"
    DEFAULT = "default"  # a parent that is left to the cloud, such as the default network
    NEW = "new"  # a parent that this apply creates, and so no other
    NUMBER = "number"  # an account by its number, which may be one that is known by its id, as a Google project is


class ScopePart(NamedTuple):
    """One part of a scope. Equal parts are provably the same, and one that is not known may yet equal another."""

    text: str  # the value, or what stands for it: an origin, an attribute or an address
    kind: PartKind = PartKind.KNOWN
    pieces: "tuple[ScopePart, ...]" = ()  # in place of `text`, for a parent that several attributes give

    @classmethod
    def of(cls, fact: Fact, owner: str) -> Self:
        return cls(fact.value) if fact.value is not None else cls(fact.origin or owner, PartKind.UNKNOWN)

    @property
    def is_unknown(self) -> bool:
        return self.kind in (PartKind.UNKNOWN, PartKind.DEFAULT, PartKind.NUMBER)

    def portable(self) -> "ScopePart":
        """Return the part as another plan can read it, where an origin or an address proves nothing."""
        if self.kind is PartKind.NUMBER:
            return ScopePart(self.text)
        if not self.pieces:
            return self if self.kind in (PartKind.KNOWN, PartKind.DEFAULT) else ScopePart("", self.kind)
        if any(piece.kind is PartKind.NEW for piece in self.pieces):
            return ScopePart("", PartKind.NEW)
        if self.is_unknown:
            return ScopePart("", PartKind.UNKNOWN)
        return ScopePart(PIECE_SEPARATOR.join(piece.text for piece in self.pieces))


NOT_IN_SCOPE = ScopePart("")
# In place of the account of a worldwide key that was stored without its partition.
ANY_PARTITION = ScopePart("*")


class KeyScope(NamedTuple):
    account: ScopePart
    region: ScopePart
    zone: ScopePart
    parent: ScopePart

    def portable(self) -> "KeyScope":
        return KeyScope._make(part.portable() for part in self)


class Content(NamedTuple):
    """What a resource writes under its key. The text may hold secrets."""

    text: str
    is_known: bool  # if not, the text has origins in it


class Claim(NamedTuple):
    """An object's hold on a key. Two claims clash when their keys and their scopes are equal."""

    key: UniqueKey
    scope: KeyScope
    scope_kind: str  # the `scope` column of the table of keys
    what: str  # "name", or what else the key is, such as "priority"
    number: int | None  # stands for a key other than a name in the policy input, since its text may be secret
    shown: str  # the key, for a message
    sensitive: bool
    state: str  # kept, imported, created, destroyed or forgotten
    existed: bool  # the resource had this name before the plan
    id: str | None
    on_duplicate: str
    shared_by_design: bool = False
    lingers_days: float = 0  # how long the name outlives an object that the plan destroys; infinite for ever
    recovers: bool = False  # creating it brings back a deleted object of the name
    spellings: tuple[str, ...] = ()  # of a name: the first is stored in the ledger, and all are looked up
    content: Content | None = None  # if another resource may write the same without harm

    @property
    def is_name(self) -> bool:
        return self.number is None

    @property
    def name(self) -> str | None:
        """The name, or None if it is not known or the key is no name."""
        return self.shown if self.is_name and self.key.is_known else None

    @property
    def spelt_keys(self) -> list[UniqueKey]:
        return [self.key._replace(text=text) for text in self.spellings] or [self.key]

    @property
    def portable_content(self) -> str | None:
        return self.content.text if self.content and self.content.is_known else None


_UNKNOWN = "?"
_NEW = "@"
_DEFAULT = "?default "
_ESCAPE = "="
_PREFIXES = {
    PartKind.KNOWN: "",
    PartKind.NUMBER: "",
    PartKind.UNKNOWN: _UNKNOWN,
    PartKind.DEFAULT: _DEFAULT,
    PartKind.NEW: _NEW,
}
_DEFAULT_PARENT = re.compile(re.escape(_DEFAULT) + r"(\w+)")


def encode_key(key: UniqueKey) -> str:
    if not key.is_known:
        return _UNKNOWN + key.text
    return _ESCAPE + key.text if key.text[:1] in _UNKNOWN + _ESCAPE else key.text


def encode_part(part: ScopePart) -> str:
    if not part.pieces:
        return _PREFIXES[part.kind] + part.text
    text = PIECE_SEPARATOR.join(map(encode_part, part.pieces))
    return _UNKNOWN + text.removeprefix(_UNKNOWN) if part.is_unknown else text


def decode_part(text: str) -> ScopePart:
    """Read a portable part back."""
    if text == _NEW:
        return ScopePart("", PartKind.NEW)
    if not text.startswith(_UNKNOWN):
        return ScopePart(text)
    default = _DEFAULT_PARENT.fullmatch(text)
    return ScopePart(default[1], PartKind.DEFAULT) if default else ScopePart("", PartKind.UNKNOWN)


def is_placeholder(text: str) -> bool:
    return decode_part(text).kind is not PartKind.KNOWN
