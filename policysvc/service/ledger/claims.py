"""What the ledger takes from a plan."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.keys.claims import pieces_of
from policysvc.inventory.keys.model import Claim, KeyScope, PartKind, ScopePart, encode_key, encode_part
from policysvc.inventory.model import Resource
from policysvc.inventory.targets.declared import mapped_account
from policysvc.inventory.views.estate import Named, State, known_names
from policysvc.model.run import Run
from policysvc.redaction.secrets import MASK, Secrets
from policysvc.service.database.values import storable
from policysvc.service.hashing import HASH_PREFIX, KeyedHash, digest, folded
from policysvc.service.ledger.entries import Entry

_SECONDS_A_DAY = 86_400
_PIECE_LENGTH = 12
_UNMAPPED = "?mapping "  # with a mapping's argument, an unknown account that such a mapping would give

AccountsOf = Callable[[Run], Mapping[str, str]]  # what `account_mapping` says of a workspace


class PlanClaims:
    """One plan's names and creates, in the form in which the ledger stores them."""

    def __init__(
        self,
        inventory: Inventory,
        organization: str,
        keyed_hash: KeyedHash,
        former_names: Sequence[str] = (),
        secrets: Secrets | None = None,
        accounts_of: AccountsOf | None = None,
    ) -> None:
        """`secrets` are those of the whole, if the inventory is only one part of a state."""
        self.inventory = inventory
        self.names = known_names(inventory)
        found_in = (secrets or inventory.secrets.declared).found_in
        # Terraform does not mark an id that holds a sensitive name, so each text is searched for such names.
        self.is_sensitive = cache(lambda text: found_in(text) or found_in(text.lower()))
        self._hash = keyed_hash
        self._accounts_of = accounts_of
        # A name may be sensitive in one workspace and not in another, so both slots are looked up.
        self._slots = {
            key: [
                hashed(name, key.namespace, encode_key(key))
                for name in (organization, *former_names)
                for hashed in (digest, keyed_hash)
            ]
            for key in {key for named in self.names for key in named.claim.spelt_keys}
        }

    def slots(self, claim: Claim) -> list[str]:
        """Return the slots in which to look a claim up.

        It is stored in the first or, if it is sensitive, the second.
        """
        return [slot for key in claim.spelt_keys for slot in self._slots[key]]

    def writes_the_same(self, claim: Claim, stored: str | None) -> bool:
        if not stored or not claim.portable_content:
            return False
        if stored.startswith(HASH_PREFIX):
            return stored == self._hash(claim.portable_content)
        return self._pieces(claim.portable_content) <= set(stored.split())

    def _content(self, resource: Resource, claim: Claim) -> str | None:
        """Hash what a claim writes.

        State does not say which values were computed, so its content is hashed in pieces.
        """
        if not claim.portable_content:
            return None
        if resource.block.configured:
            return self._hash(claim.portable_content)
        return " ".join(sorted(self._pieces(claim.portable_content))) or None

    def _pieces(self, content: str) -> set[str]:
        return {self._hash(piece)[-_PIECE_LENGTH:] for piece in pieces_of(content)}

    def entries(self, run_id: str, expires_at: float) -> list[Entry]:
        return [self._entry(named, run_id, expires_at) for named in self.names]

    @cached_property
    def usual_slots(self) -> dict[str, str]:
        """Map every slot in which one of the names may have been stored to the one in which it is stored now."""
        claims = (named.claim for named in self.names)
        return {slot: self.slots(claim)[self._is_hashed(claim)] for claim in claims for slot in self.slots(claim)}

    def _is_hashed(self, claim: Claim) -> bool:
        return bool(claim.sensitive or self.is_sensitive(claim.shown))

    def _entry(self, named: Named, run_id: str, expires_at: float) -> Entry:
        resource, claim = named
        name, state = claim.shown, named.state
        is_sensitive = self._is_hashed(claim)
        account, region, zone, parent = map(self._stored, claim.scope.portable())
        return Entry(
            slot=self.slots(claim)[is_sensitive],
            address=storable(resource.address),
            type=resource.type,
            name=self._hash(folded(name)) if is_sensitive else folded(name),
            account=self._unmapped.get(claim.scope.account, account),
            region=region,
            zone=zone,
            parent=parent,
            shared_by_design=claim.shared_by_design,
            state=state,
            run_id=run_id,
            expires_at=expires_at if state is State.RESERVED else None,
            lingers_for=claim.lingers_days * _SECONDS_A_DAY or None,
            content=self._content(resource, claim),
        )

    def held(self, run_id: str) -> list[Entry]:
        """Return the entries as held names, for a plan that stands for state."""
        return [entry.held() for entry in self.entries(run_id, 0)]

    @cached_property
    def _unmapped(self) -> dict[ScopePart, str]:
        return {
            ScopePart.of(fact, provider.address): _UNMAPPED + provider.mapping_key
            for provider in self.inventory.providers
            if provider.mapping_key
            for fact in (provider.account, *(provider.nesting or ())[:1])
            if fact.value is None
        }

    def mapped(self, entry: Entry, holder: Run) -> Entry:
        """Return another workspace's entry, in the account that a mapping has given it since it was recorded."""
        if not (self._accounts_of and entry.account.startswith(_UNMAPPED)):
            return entry
        account = self._accounts_of(holder).get(entry.account.removeprefix(_UNMAPPED))
        return entry._replace(account=mapped_account(account)) if account else entry

    def _stored(self, part: ScopePart) -> str:
        text = encode_part(part)
        must_hash = text and part.kind is PartKind.KNOWN and (self.is_sensitive(text) or not text.isprintable())
        return self._hash(text) if must_hash else text

    def recognized(self, theirs: KeyScope, claim: Claim) -> KeyScope:
        """Undo the hashing of another's scope where a part equals ours, and mask the other hashed parts."""
        return KeyScope._make(
            part
            if not part.text.startswith(HASH_PREFIX)
            else ours
            if self._hash(encode_part(ours)) == part.text
            else ScopePart(MASK)
            for ours, part in zip(claim.scope.portable(), theirs, strict=True)
        )

    @cached_property
    def is_partial(self) -> bool:
        """Whether the plan leaves out some of its state. Refresh-only plans claim not to, and OpenTofu does not say."""
        plan = self.inventory.plan
        shown = {entry.get(key) for entry in plan.changes for key in ("address", "previous_address")}
        return plan.complete is False or any(
            resource["mode"] == "managed" and resource["address"] not in shown for resource in plan.prior_resources
        )

    @cached_property
    def creates(self) -> dict[str, str]:
        """For each address that the apply creates, a digest of the object's name, or "" if that is not known."""
        return {
            resource.address: self._identity(resource)
            for resource in self.inventory.resources
            if resource.action in ("create", "replace") and resource.cloud not in _STATE_ONLY_PROVIDERS
        }

    def _identity(self, resource: Resource) -> str:
        name = self.inventory.names.name(resource)
        return self._hash(resource.type, name).removeprefix(HASH_PREFIX) if name else ""

    @cached_property
    def in_state(self) -> set[str]:
        return {
            address
            for resource in self.inventory.resources
            if resource.action != "create" and not resource.change.get("importing")
            for address in (resource.address, resource.moved_from)
            if address
        }


# Their objects exist in state alone, so none can be left behind.
_STATE_ONLY_PROVIDERS = frozenset({"terraform", "null", "random", "time", "tls", "local"})
