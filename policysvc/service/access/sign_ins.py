"""Browsers that are signed in. The cookie holds only a random key, so signing out or revoking a token takes effect."""

import secrets

import sqlalchemy as sa

from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Identity, Kind, scope_document
from policysvc.service.access.tokens import secret_digest
from policysvc.service.database.access_tables import sign_ins
from policysvc.service.database.engine import Now
from policysvc.terraform.plan.model import Json

SIGN_IN_HOURS = 8


class SignIns:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def begin(self, identity: Identity, proof: Json) -> str:
        """Returns the key."""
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
