"""Keys and parts of scopes as single strings. The policy input and the ledger hold these, so they must not change."""

import re

from policysvc.inventory.keys.model import PIECE_SEPARATOR, Part, PartKind, UniqueKey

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


def encode_part(part: Part) -> str:
    if not part.pieces:
        return _PREFIXES[part.kind] + part.text
    text = PIECE_SEPARATOR.join(map(encode_part, part.pieces))
    return _UNKNOWN + text.removeprefix(_UNKNOWN) if part.is_unknown else text


def decode_part(text: str) -> Part:
    """Reads a portable part back."""
    if text == _NEW:
        return Part("", PartKind.NEW)
    if not text.startswith(_UNKNOWN):
        return Part(text)
    default = _DEFAULT_PARENT.fullmatch(text)
    return Part(default[1], PartKind.DEFAULT) if default else Part("", PartKind.UNKNOWN)


def is_placeholder(text: str) -> bool:
    return decode_part(text).kind is not PartKind.KNOWN
