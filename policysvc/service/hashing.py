"""Keyed hashes, which stand for sensitive text in the database, and their key, which outlasts a change of secrets."""

import base64
import hashlib
import hmac
import json
import os
import secrets
from contextlib import suppress
from functools import cache

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from policysvc.model.errors import ConfigError
from policysvc.service.database.engine import exclusive
from policysvc.service.database.ledger_tables import workspaces
from policysvc.service.database.tables import hashing_key, runs
from policysvc.service.database.values import storable
from policysvc.service.settings import Settings

HASH_PREFIX = "#sealed:"  # stored hashes are made of others that begin so, so no migration could change it

_KEY_BYTES = 32
_WRAPPING = b"policysvc hashing key"


class KeyedHash:
    """A hash that stands for sensitive text. It is keyed, since names are short enough to guess from a plain one."""

    def __init__(self, secret: bytes) -> None:
        self._key = hmac.digest(secret, b"policysvc name ledger", "sha256")

    def __call__(self, *parts: str) -> str:
        return HASH_PREFIX + digest(*parts, key=self._key)


def digest(*parts: str, key: bytes = b"") -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), key=key, digest_size=16).hexdigest()


def folded(name: str) -> str:
    """Return the form in which operators' searches are compared."""
    return storable(name.lower().removesuffix("."))


@cache
def cipher(secret: str, purpose: bytes) -> Fernet:
    """Derive a cipher from a configured secret. Each purpose gets a key of its own."""
    return Fernet(base64.urlsafe_b64encode(hmac.digest(os.fsencode(secret), purpose, "sha256")))


def load_key(engine: sa.Engine, settings: Settings) -> bytes:
    """Return the hashing key, and wrap it anew, so that only the secrets of these settings open it from now on."""
    with exclusive(engine, "hashing key") as connection:
        stored = list(connection.scalars(sa.select(hashing_key.c.wrapped)))
        key = _unwrapped(stored, settings) if stored else _first_key(connection, settings)
        if settings.keep_plans_days and key == _derived(""):
            raise ConfigError(
                "The database was begun without any secret, so its key would not protect kept plans. "
                "Run `policysvc reset-key`, or unset POLICYSVC_KEEP_PLANS_DAYS."
            )
        _store(connection, key, settings)
    return key


def replace_key(connection: sa.Connection, settings: Settings) -> None:
    """Store a new random key. What was stored under the old one matches nothing afterwards."""
    _store(connection, secrets.token_bytes(_KEY_BYTES), settings)


def _first_key(connection: sa.Connection, settings: Settings) -> bytes:
    """Return the key for a database that has none. One that is in use was keyed by a hash of the secret."""
    if connection.scalar(sa.select(sa.exists().select_from(runs) | sa.exists().select_from(workspaces))):
        return _derived(settings.wrapping_secrets[0])
    return secrets.token_bytes(_KEY_BYTES)


def _derived(secret: str) -> bytes:
    return hashlib.sha256(os.fsencode("hashes:" + secret)).digest()


def _unwrapped(stored: list[str], settings: Settings) -> bytes:
    # Also by those that stood in for POLICYSVC_SECRET, so that setting a better one needs no other step.
    known = (*settings.wrapping_secrets, *settings.hmac_keys, settings.api_token or "", "")
    for wrapped in stored:
        with suppress(InvalidToken):
            return MultiFernet(cipher(each, _WRAPPING) for each in known).decrypt(wrapped)
    raise ConfigError(
        "No configured secret opens the database's hashing key, so sensitive names could not be compared. "
        "Set POLICYSVC_SECRET_PREVIOUS to the last POLICYSVC_SECRET or, if there was none, to the last HMAC key, "
        "or else API token. If that is lost, run `policysvc reset-key`."
    )


def _store(connection: sa.Connection, key: bytes, settings: Settings) -> None:
    connection.execute(hashing_key.delete())
    rows = [{"wrapped": cipher(secret, _WRAPPING).encrypt(key).decode()} for secret in settings.wrapping_secrets]
    connection.execute(hashing_key.insert(), rows)
