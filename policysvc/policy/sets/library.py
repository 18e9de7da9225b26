"""`data.lib`: the packages that native rules may import."""

import json
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from policysvc.bundled import bundled_path
from policysvc.inventory.clouds.facts import CloudFacts, load_facts
from policysvc.policy.rego.syntax import Module, Name, overlap

FILE_PREFIX = "policysvc:"  # no file of a user's can have it
_ASIDE = "policysvc_lib"
_REGIONS = """\
# METADATA
# description: The regions of regions.tsv.
package lib.regions

# METADATA
# description: By cloud and region, the short codes that names use for it.
codes := {}
"""


class Library(NamedTuple):
    texts: dict[str, str]  # by file name
    replaced: tuple[str, ...] = ()  # packages that the set defines itself, such as lib.text

    @property
    def packages(self) -> set[Name]:
        return {tuple(file.removeprefix(FILE_PREFIX).removesuffix(".rego").split("/")) for file in self.texts}


def read_library(region_codes: str | None = None) -> Library:
    """`region_codes` is from `users_region_codes`."""
    files = (file for file in sorted(bundled_path("policies").glob("lib/*.rego")) if not file.stem.endswith("_test"))
    texts = {file.name: file.read_text(encoding="utf-8") for file in files}
    texts["regions.rego"] = _REGIONS.format(region_codes or _region_codes(load_facts()))
    return Library({f"{FILE_PREFIX}lib/{name}": text for name, text in texts.items()})


def users_region_codes(facts: CloudFacts) -> str | None:
    """`lib.regions.codes` as JSON, or None where users' tables leave it as it is."""
    codes = _region_codes(facts)
    return None if codes == _region_codes(load_facts()) else codes


def _region_codes(facts: CloudFacts) -> str:
    return json.dumps({cloud: {name: each.codes for name, each in own.items()} for cloud, own in facts.regions.items()})


def clashing_packages(ours: Sequence[Module], theirs: Sequence[Module]) -> set[Name]:
    packages = {module.package for module in theirs}
    names = {rule.name for module in theirs for rule in module.rules if overlap(rule.name, ("lib",))}
    return {
        module.package
        for module in ours
        if module.package in packages or any(overlap(name, rule.name) for rule in module.rules for name in names)
    }


def making_way(library: Library, packages: Collection[Name]) -> Library:
    """Our packages of these names are moved aside, where the rest of the library still finds them."""
    replaced = tuple(sorted(".".join(package) for package in packages))
    mention = re.compile(rf"\b(package |data\.)lib\.({'|'.join(package[1] for package in packages)})\b")
    return Library({file: mention.sub(rf"\1{_ASIDE}.\2", text) for file, text in library.texts.items()}, replaced)
