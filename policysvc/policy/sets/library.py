"""`data.lib`: the packages that native rules may import."""

import json
from typing import TYPE_CHECKING, NamedTuple

from policysvc.bundled import bundled_path
from policysvc.policy.rego.reads import Name

if TYPE_CHECKING:
    from policysvc.inventory.clouds.facts import CloudFacts


FILE_PREFIX = "policysvc:"  # no file of a user's can have it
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
    """Read our Rego library. `region_codes` is from `users_region_codes`."""
    files = (file for file in sorted(bundled_path("policies").glob("lib/*.rego")) if not file.stem.endswith("_test"))
    texts = {file.name: file.read_text(encoding="utf-8") for file in files}
    texts["regions.rego"] = _REGIONS.format(region_codes or _region_codes())
    return Library({f"{FILE_PREFIX}lib/{name}": text for name, text in texts.items()})


def users_region_codes(facts: "CloudFacts") -> str | None:
    """Return `lib.regions.codes` as JSON, or None where users' tables leave it as it is."""
    codes = _region_codes(facts)
    return None if codes == _region_codes() else codes


def _region_codes(facts: "CloudFacts | None" = None) -> str:
    from policysvc.inventory.clouds.facts import load_facts  # a set that is found compiled does not need it

    facts = facts or load_facts()
    return json.dumps({cloud: {name: each.codes for name, each in own.items()} for cloud, own in facts.regions.items()})
