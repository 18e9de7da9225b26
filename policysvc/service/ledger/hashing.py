"""Keeps sensitive text out of the database while it can still be compared."""

import hashlib
import hmac
import json

from policysvc.service.database.values import storable

HASH_PREFIX = "#sealed:"  # stored in databases, so it cannot change


class KeyedHash:
    """Stands for sensitive text in the ledger. It is keyed, since names are short enough to guess from a plain hash."""

    def __init__(self, secret: bytes) -> None:
        self._key = hmac.digest(secret, b"policysvc name ledger", "sha256")

    def __call__(self, *parts: str) -> str:
        return HASH_PREFIX + digest(*parts, key=self._key)


def digest(*parts: str, key: bytes = b"") -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), key=key, digest_size=16).hexdigest()


def folded(name: str) -> str:
    """The form in which operators' searches are compared."""
    return storable(name.lower().removesuffix("."))
