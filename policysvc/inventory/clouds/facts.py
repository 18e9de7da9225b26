"""What the tables say about resource types and regions. In a table, `*` in a type stands for any text."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from policysvc import __version__
from policysvc.inventory.clouds.constraint_table import ConstraintTable, read_constraints
from policysvc.inventory.clouds.patterns import type_matches
from policysvc.inventory.clouds.tables import read_declarations, read_identities, read_tables
from policysvc.model.errors import ConfigError
from policysvc.providers.declaration import ProviderDeclarations
from policysvc.providers.keys import Identities, KeyDefinition, Row, generated_limits, items_in
from policysvc.redaction.in_plan import SecretNames, secret_names_of

_REMEMBERED_TYPES = 8192


class NameLimit(NamedTuple):
    """The limits on one kind of name. What is left empty sets no limit."""

    name_attribute: str
    min_length: str
    max_length: str
    characters: str
    first: str
    last: str
    never: str  # patterns, with spaces between them
    when: str


class Region(NamedTuple):
    nicknames: tuple[str, ...]
    codes: tuple[str, ...]
    areas: tuple[str, ...]


class SharedName(NamedTuple):
    name: str
    when: str
    witness: str


class PlatformName(NamedTuple):
    name: str
    when: str
    witness: str
    reason: str


class LingeringName(NamedTuple):
    days: str  # or "forever"
    days_attribute: str
    when: str
    protected_when: str  # nothing can purge it
    purged_by: str
    recovered_by: str


class RegionLink(NamedTuple):
    attribute: str
    role: str


class PlaceWords(NamedTuple):
    """The table of words that bear on whether a text names a place, by role."""

    points_away: frozenset[str]
    joins_places: frozenset[str]
    pronoun: frozenset[str]
    before_pronoun: frozenset[str]
    not_a_place: frozenset[str]
    direction: frozenset[str]
    away_from_module: frozenset[str]
    ignored_prefix: frozenset[str]
    free_text: frozenset[str]
    stage: frozenset[str]
    synonym: frozenset[str]
    filler: frozenset[str]
    relation: frozenset[str]
    about_others: frozenset[str]


class CloudFacts:
    """All the tables of cloud facts, with users' rows applied, and the questions that they answer about a type."""

    def __init__(
        self,
        tables: dict[str, list[Row]],
        constraints: ConstraintTable,
        identities: Identities,
        users_keys: Sequence[Row] = (),
        declarations: ProviderDeclarations | None = None,
    ) -> None:
        self.declarations = declarations or ProviderDeclarations()
        self._tables = tables
        self.constraints = constraints
        self._users_keys = users_keys
        self.identity = identities.of
        self.name_of = lru_cache(_REMEMBERED_TYPES)(self._name_of)
        self.users_key_paths = lru_cache(_REMEMBERED_TYPES)(identities.written_paths)
        self.regions: dict[str, dict[str, Region]] = {}
        for row in tables["regions"]:
            self.regions.setdefault(row["cloud"], {})[row["region"]] = Region(
                *(items_in(row[f]) for f in Region._fields)
            )
        self.lingering_names = {
            row["type"]: LingeringName(*(row[f] for f in LingeringName._fields)) for row in tables["lingering_names"]
        }
        self.joined_regions: dict[str, list[RegionLink]] = {}
        for row in tables["joined_regions"]:
            self.joined_regions.setdefault(row["type"], []).append(RegionLink(row["attribute"], row["role"]))
        self.name_limits = lru_cache(_REMEMBERED_TYPES)(self._name_limits)
        self.place_words = PlaceWords._make(
            frozenset(row["word"] for row in tables["place_words"] if row["role"] == role)
            for role in PlaceWords._fields
        )
        # By type, the attribute that has the role.
        self.provider_region_attributes = self._attributes_in_role("provider_region")
        self.provider_account_attributes = self._attributes_in_role("provider_account")
        self.copy_of_attributes = self._attributes_in_role("copy_of")
        self.stands_for_attributes = self._attributes_in_role("stands_for")
        self.shares_attributes = self._attributes_in_role("shares")
        self.guest_account_attributes = self._attributes_in_role("guest_account")
        self.dns_zone_attributes = self._attributes_in_role("dns_zone")
        self.dns_domain_attributes = self._attributes_in_role("dns_domain")
        self.overwrite_switch_attributes = self._attributes_in_role("overwrite_switch")
        self.adoption_switch_attributes = self._attributes_in_role("adoption_switch")
        self._patterns = {name: {row.get("type", "") for row in rows} for name, rows in tables.items()}
        self._traits = lru_cache(_REMEMBERED_TYPES)(self._find_traits)
        self.platform_names = lru_cache(_REMEMBERED_TYPES)(self._platform_names)
        self.shared_names = lru_cache(_REMEMBERED_TYPES)(self._shared_names)

    @cached_property
    def revision(self) -> str:
        facts = [self._tables, self.constraints.rows, self._users_keys, self.declarations.users, __version__]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]

    def is_regionless(self, kind: str) -> bool:
        return "regionless" in self._traits(kind)

    def region_argument_means_other(self, kind: str) -> bool:
        return "other_region_argument" in self._traits(kind)

    def speaks_of_other_regions(self, kind: str) -> bool:
        """Return whether a type is usually named for its far end, as peerings and routes are."""
        return "names_other_regions" in self._traits(kind)

    def speaks_of_other_accounts(self, kind: str) -> bool:
        """Return whether a type is made through another account's provider, as a Vault namespace is."""
        return "names_other_accounts" in self._traits(kind)

    def may_name_its_target(self, kind: str) -> bool:
        """Return whether a type may be named for what it points at, as a parameter or a firewall may."""
        return "names_its_target" in self._traits(kind)

    def has_foreign_identifier(self, kind: str) -> bool:
        return "foreign_identifier" in self._traits(kind)

    def adopts_existing(self, kind: str) -> bool:
        return "adopts_existing" in self._traits(kind)

    def import_can_tell(self, kind: str) -> bool:
        return "import_cannot_tell" not in self._traits(kind)

    def is_overwritten_on_create(self, kind: str) -> bool:
        return "overwritten_on_create" in self._traits(kind)

    def holds_any_region(self, kind: str) -> bool:
        return "holds_any_region" in self._traits(kind)

    def is_zonal_by_default(self, kind: str) -> bool:
        return "zonal_by_default" in self._traits(kind)

    def is_lent_by_host(self, kind: str) -> bool:
        return "lent_by_host" in self._traits(kind)

    def has_paths_below(self, kind: str) -> bool:
        return "has_paths_below" in self._traits(kind)

    def is_shareable(self, kind: str) -> bool:
        return "shareable" in self._traits(kind)

    def serves_others(self, kind: str) -> bool:
        return "serves_others" in self._traits(kind)

    def secret_names(self, cloud: str = "*") -> SecretNames:
        """Return the secret names of a provider's block or, by default, those that are secret wherever they stand."""
        rows = self._tables["secret_arguments"]
        return secret_names_of(cloud, tuple(row["argument"] for row in rows if row["cloud"] in (cloud, "*")))

    def _name_of(self, kind: str) -> KeyDefinition | None:
        return self.identity(kind).name

    def _attributes_in_role(self, role: str) -> dict[str, str]:
        return {row["type"]: row["attribute"] for row in self._tables["attribute_roles"] if row["role"] == role}

    def _name_limits(self, kind: str) -> list[NameLimit]:
        """Return the limits on a type's names. A written row for an attribute replaces the generated one."""
        written = [row for row in self._tables["name_limits"] if row["type"] == kind]
        attributes = {row["name_attribute"] for row in written}
        rows = written + [row for row in generated_limits(kind) if row["name_attribute"] not in attributes]
        return [NameLimit(*(row.get(field, "") for field in NameLimit._fields)) for row in rows]

    def _find_traits(self, kind: str) -> frozenset[str]:
        return frozenset(row["trait"] for row in self._about("type_traits", kind))

    def _shared_names(self, kind: str) -> list[SharedName]:
        return [SharedName(row["name"], row["when"], row["witness"]) for row in self._about("shared_names", kind)]

    def _platform_names(self, kind: str) -> list[PlatformName]:
        return [PlatformName(*(row[f] for f in PlatformName._fields)) for row in self._about("platform_names", kind)]

    def _about(self, table: str, kind: str) -> list[Row]:
        patterns = {pattern for pattern in self._patterns[table] if type_matches(kind, pattern)}
        return [row for row in self._tables[table] if row["type"] in patterns]


def load_facts(extensions: Sequence[Path] = ()) -> CloudFacts:
    if not extensions:
        return _our_facts()
    facts = CloudFacts(
        read_tables(extensions),
        read_constraints(extensions),
        *read_identities(extensions),
        read_declarations(extensions),
    )
    for kind in sorted(facts.lingering_names.keys() - _our_facts().lingering_names.keys()):
        if facts.name_of(kind) is None:
            raise ConfigError(
                f"In lingering_names.tsv, {kind} has no name in keys.tsv. Correct the type, or add that row."
            )
    return facts


@cache
def _our_facts() -> CloudFacts:
    return CloudFacts(read_tables(), read_constraints(), Identities())
