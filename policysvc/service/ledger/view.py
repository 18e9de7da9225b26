"""What the rules are shown of the ledger for one run. Nothing here writes to it."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.views.estate import unnamed_section
from policysvc.model.run import Run
from policysvc.service.ledger.hashing import KeyedHash
from policysvc.service.ledger.lookup import find_holders, has_neighbours
from policysvc.service.ledger.organizations import former_names_of, name_notes, rename_notes
from policysvc.service.ledger.orphans import ApplyFailures, unfinished_applies, unfinished_section
from policysvc.service.ledger.reading import AccountsOf, Reading
from policysvc.service.ledger.syncs import gap_notes
from policysvc.service.ledger.workspace import key_of
from policysvc.terraform.plan.model import Json


class LedgerView:
    def __init__(
        self,
        engine: sa.Engine,
        run: Run,
        secret: bytes,
        apply_failures: ApplyFailures | None = None,
        accounts_of: AccountsOf | None = None,
    ) -> None:
        self.asker = key_of(run)
        # What the last call of `matches` answered.
        self.holders: dict[str, list[Json]] | None = None
        self._engine = engine
        self._run = run
        self._accounts_of = accounts_of
        self._hash = KeyedHash(secret)
        self._apply_failures = cache(apply_failures) if apply_failures else None
        self._reading: Reading | None = None

    def reading(self, inventory: Inventory) -> Reading:
        if self._reading is None or self._reading.inventory is not inventory:
            with self._engine.connect() as connection:
                former_names = former_names_of(connection, self.asker.organization)
            self._reading = Reading(
                inventory, self.asker.organization, self._hash, former_names, accounts_of=self._accounts_of
            )
        return self._reading

    def notes(self) -> list[str]:
        organization = self.asker.organization
        with self._engine.connect() as connection:
            renamed = rename_notes(connection, organization, self.asker.workspace_id)
            return (renamed or name_notes(connection, organization)) + gap_notes(connection, organization)

    def matches(self, inventory: Inventory) -> Mapping[str, Mapping[str, Any]]:
        reading = self.reading(inventory)
        is_applied = self._run.stage == "post_apply"
        with self._engine.connect() as connection:
            self.holders = find_holders(connection, self.asker, reading, reading.names)
            unnamed = unnamed_section(inventory) if has_neighbours(connection, self.asker) else {}
            applies = [] if is_applied else unfinished_applies(connection, self.asker, self._run.id)
        unfinished = unfinished_section(reading, applies, self._apply_failures)
        return {"holders": self.holders, "unnamed": unnamed, "unfinished": unfinished}
