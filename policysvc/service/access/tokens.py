"""Named tokens, and browsers' sign-ins. Only hashes of their secrets are stored."""

import hashlib
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput, CannotJudge
from policysvc.policy.configuration.config import Scope
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import (
    API_TOKEN,
    LOCAL,
    SCOPE_KEYS,
    SERVICE,
    Forbidden,
    Grant,
    Identity,
    Kind,
    NotFound,
    Role,
    scope_document,
    scope_of,
)
from policysvc.service.access.times import read_expiry
from policysvc.service.database.engine import UNAVAILABLE, Now, database_time, exclusive
from policysvc.service.database.tables import sign_ins, tokens
from policysvc.service.database.values import row_document
from policysvc.terraform.plan.model import Json

PREFIX = "psv_"  # lets secret scanners know one
_LAST_USE_SECONDS = 300  # a process stores a token's use at most this often
_RETRY_SECONDS = 30
_STATE = sa.case(
    (tokens.c.revoked_at.is_not(None), "revoked"), (tokens.c.expires_at <= Now(), "expired"), else_="active"
).label("state")
_ALL = sa.select(tokens, _STATE)
_ACTIVE = _ALL.where(_STATE == "active")

SIGN_IN_HOURS = 8


class NameInUse(CannotJudge, code="name_in_use", status=409):
    """An active token has that name."""


def secret_digest(secret: str) -> str:
    """Hash a token or a sign-in's key. Both are random and long, so a plain hash cannot be reversed."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._stored_uses: dict[str, float] = {}
        self._writer = ThreadPoolExecutor(1)  # so that no request waits for a write, or fails with one

    def create(self, actor: Identity, name: str, role: Role, scope: Scope, expires: str | None) -> Json:
        """Create a token. The answer is the only place where its secret is ever shown."""
        if not name.isprintable() or name.lower() in (each.name.lower() for each in (API_TOKEN, LOCAL, SERVICE)):
            raise BadInput("A token's name must be one line, and not one that the service uses for itself.")
        if not actor.administers(scope):
            raise Forbidden("The token would reach beyond your own scope. Give it the same limits, or narrower ones.")
        secret, id = PREFIX + secrets.token_urlsafe(32), f"tok-{secrets.token_hex(8)}"
        with exclusive(self._engine, "tokens") as connection:
            if connection.execute(_ACTIVE.where(sa.func.lower(tokens.c.name) == sa.func.lower(name))).first():
                raise NameInUse(f"A token named {name} is active. Revoke it first, or choose another name.")
            now = database_time(connection)
            new = tokens.insert().values(
                id=id,
                digest=secret_digest(secret),
                name=name,
                role=role.value,
                scope=scope_document(scope),
                created_by=actor.name,
                created_at=now,
                expires_at=None if expires is None else read_expiry(expires, now),
            )
            connection.execute(new)
            document = _note(connection, actor, Action.TOKEN_CREATED, id)
        return document | {"token": secret}

    def administered_by(self, actor: Identity) -> list[Json]:
        with self._engine.connect() as connection:
            rows = connection.execute(_ALL.order_by(tokens.c.created_at.desc())).all()
        return [_document(row) for row in rows if actor.administers(scope_of(row.scope))]

    def get(self, actor: Identity, id: str) -> Json:
        with self._engine.connect() as connection:
            row = connection.execute(_ALL.where(tokens.c.id == id)).first() if id.isprintable() else None
        if row is None or not actor.administers(scope_of(row.scope)):
            raise NotFound("There is no such token. Give its id, which `policysvc token list` shows.")
        return _document(row)

    def revoke(self, actor: Identity, id: str) -> Json:
        """Revoke a token. Repeating this does no harm."""
        self.get(actor, id)
        with exclusive(self._engine, "tokens") as connection:
            if connection.execute(tokens.update().filter_by(id=id, revoked_at=None).values(revoked_at=Now())).rowcount:
                _note(connection, actor, Action.TOKEN_REVOKED, id)
        return self.get(actor, id)

    def identify(self, digest: str) -> Identity | None:
        with self._engine.connect() as connection:
            row = connection.execute(_ACTIVE.where(tokens.c.digest == digest)).first()
        if row is None:
            return None
        if time.monotonic() >= self._stored_uses.get(row.id, -_LAST_USE_SECONDS) + _LAST_USE_SECONDS:
            self._stored_uses[row.id] = time.monotonic()
            self._writer.submit(self._store_use, row.id)
        return Identity(row.name, Kind.TOKEN, (Grant(Role(row.role), scope_of(row.scope)),))

    def _store_use(self, id: str) -> None:
        try:
            with self._engine.begin() as connection:
                connection.execute(tokens.update().where(tokens.c.id == id).values(last_used_at=Now()))
        except UNAVAILABLE:
            self._stored_uses[id] -= _LAST_USE_SECONDS - _RETRY_SECONDS


def _note(connection: sa.Connection, actor: Identity, action: Action, id: str) -> Json:
    document = _document(connection.execute(_ALL.where(tokens.c.id == id)).one())
    told = ("id", "name", "role", *SCOPE_KEYS, "expires_at")
    record(connection, actor, action, {key: document[key] for key in told if document[key]})
    return document


def _document(row: Any) -> Json:
    times = ("created_at", "expires_at", "last_used_at")
    return row_document(row, "id", "name", "role", "state", "created_by", *times) | dict(row.scope)


class SignIns:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def begin(self, identity: Identity, proof: Json) -> str:
        """Sign a browser in, and return the key for its cookie. The rights stay here, so they can be ended."""
        key = secrets.token_urlsafe(32)
        values = {"digest": secret_digest(key), "kind": identity.kind.value, "proof": proof}
        roles = sorted({each.role for each in identity.grants})
        grants = [{"role": each.role, **scope_document(each.scope)} for each in identity.grants]
        with self._engine.begin() as connection:
            connection.execute(sign_ins.delete().where(sign_ins.c.expires_at <= Now()))
            connection.execute(sign_ins.insert().values(**values, expires_at=Now() + SIGN_IN_HOURS * 3600))
            record(connection, identity, Action.SIGNED_IN, {"roles": roles, "grants": grants})
        return key

    def find(self, key: str) -> tuple[Kind, Json] | None:
        query = sa.select(sign_ins).where(sign_ins.c.digest == secret_digest(key), sign_ins.c.expires_at > Now())
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        return (Kind(row.kind), row.proof) if row else None

    def end(self, key: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(sign_ins.delete().where(sign_ins.c.digest == secret_digest(key)))
