"""The limits on names. A wrong limit blocks a correct plan, so one that the sources dispute is left out."""

import re
import string
from collections.abc import Iterable

from policysvc.providers.keys import Row
from scripts.facts.aws.cloudformation import property_named
from scripts.facts.aws.resource_type import ResourceType

_COLUMNS = ("type", "name_attribute", "min_length", "max_length", "characters", "source")
# A pattern that is one class of characters, repeated. Unless it is known to be anchored, it may match just a part.
_ONE_CLASS = re.compile(r"\^?(\[[^^\]][^\]]*\])(?:[+*]|\{\d+,\d*\})\$?")
_RANGES = {"a-z": string.ascii_lowercase, "A-Z": string.ascii_uppercase, "0-9": string.digits}


def name_limits_table(types: Iterable[ResourceType]) -> str:
    title = "# From botocore and cfn-lint. Generated; correct them in inventory/clouds/data/name_limits.tsv."
    rows = ([row.get(column, "") for column in _COLUMNS] for row in map(_row, types) if row)
    return "\n".join([title, *map("\t".join, [_COLUMNS, *rows]), ""])


def _row(kind: ResourceType) -> Row | None:
    calls, name = kind.calls, kind.own_name
    given = [member for member in calls.given if kind.attribute_for(member) == name] if calls and name else []
    if not calls or not name or len(given) != 1:
        return None
    api = calls.given[given[0]].metadata
    template = property_named(kind.cloudformation, given[0]) if kind.cloudformation else {}
    least, most = (
        api.get(ours) if template.get(theirs) in (None, api.get(ours)) else None
        for ours, theirs in (("min", "minLength"), ("max", "maxLength"))
    )
    characters = _characters(api.get("pattern", ""))
    is_confirmed = template.get("pattern", "").endswith("$") and _characters(template["pattern"]) == characters
    limits = {
        "min_length": str(least) if least and least > 1 else "",
        "max_length": str(most or ""),
        "characters": characters if is_confirmed else "",
    }
    source = calls.source + (
        f"; cfn-lint {kind.cloudformation['typeName']}" if kind.cloudformation and template else ""
    )
    return {"type": kind.name, "name_attribute": name, **limits, "source": source} if any(limits.values()) else None


def _characters(pattern: str) -> str:
    """As the table spells them. Empty if the pattern says more than that, or allows what the table cannot spell."""
    found = _ONE_CLASS.fullmatch(pattern)
    if not found or not found[1].isascii() or re.search(r"\\[^-./_dw+=,@:#]|\[.*\[|&&", found[1]):
        return ""
    allowed = {each for each in string.printable if re.fullmatch(found[1], each, re.ASCII)}
    ranges = [short for short, members in _RANGES.items() if allowed >= set(members)]
    others = allowed.difference(*(_RANGES[short] for short in ranges))
    if not others <= set("_.+=,@:/#-"):
        return ""
    return "".join([*ranges, *sorted(others - {"-"}), "-" * ("-" in others)])
