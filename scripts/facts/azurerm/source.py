"""azurerm's keys: each variable segment of a type's ARM id is matched with the argument that fills it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import permutations
from typing import NamedTuple

from policysvc.providers.generator.keys import letters, placeholders
from policysvc.providers.generator.provider import GeneratedFacts, InstalledProvider
from policysvc.providers.keys import NAME, Row
from scripts.facts.azurerm.answers import SCOPE, VARIABLE, IdForm, argument_forms, type_forms

_GROUP = "resource_group_name"
_SUBSCRIPTION = f"/subscriptions/{VARIABLE}"
_NO_PARENTS = ("sku_name", "display_name", "user_name")
_ALIKE = 0.7
_COMMON = {"case": "insensitive", "on_duplicate": "error", "source": "provider import id"}


class _Address(NamedTuple):
    template: str
    parent: str = ""  # the argument that holds the first part of the id


def add_facts(provider: InstalledProvider, facts: GeneratedFacts) -> None:
    forms, taken = type_forms(provider), argument_forms(provider)
    facts.keys = {}
    for type_name, form in forms.items():
        arguments = provider.arguments(type_name)
        paths = {name: _paths(taken[type_name, name], forms) for name in arguments if (type_name, name) in taken}
        if form.path and (address := _address(type_name, form.path, arguments, paths)):
            facts.keys[type_name] = _row(address, arguments) | _COMMON | {"import_id": address.template}
    _share_namespaces(facts.keys, forms)


def _paths(form: IdForm, forms: Mapping[str, IdForm]) -> set[str]:
    """An older parser gives only the word for its kind of id."""
    return {form.path} if form.path else {each.path for each in forms.values() if each.kind == form.kind and each.path}


def _address(
    type_name: str, path: str, arguments: Mapping[str, bool], taken: Mapping[str, set[str]]
) -> _Address | None:
    """A type gives its parents by their names, or gives the id of the nearest."""
    required = [name for name in arguments if arguments[name]]
    parent, length = _parent(path, required, taken)
    if not parent and SCOPE not in path:
        # Beside a resource group, the id of a deeper segment is only a name, as an API's `product_id` is.
        outermost = "/".join(path.split("/")[:10])
        parent, length = _parent_by_word(outermost if _GROUP in required else path, required)
    in_account = re.sub(f"^{re.escape(_SUBSCRIPTION)}", "/subscriptions/{account}", path)
    others = {name: is_required for name, is_required in arguments.items() if name != parent}
    may_be_named = SCOPE not in path and (_GROUP in required or not parent)
    if may_be_named and (by_names := _filled(type_name, in_account, others, taken, is_only_way=not parent)):
        return _Address(by_names)
    if not parent:
        return None
    template = _filled(type_name, f"{{{parent}}}{path[length:]}", others, taken, is_only_way=True)
    return _Address(template, parent) if template else None


def _parent(path: str, required: Sequence[str], taken: Mapping[str, set[str]]) -> tuple[str, int]:
    """The argument that holds the longest first part of the id, and the length of that part."""
    if path.startswith(SCOPE):
        holders = [name for name in required if name.endswith(("_id", "scope")) and name != "principal_id"]
        return (holders[0], len(SCOPE)) if len(holders) == 1 else ("", 0)
    return _longest(
        {
            name: len(start)
            for name in required
            for start in sorted(taken.get(name, ()), key=len)
            if f"{path}/".lower().startswith(f"{start}/".lower())
        }
    )


def _parent_by_word(path: str, required: Sequence[str]) -> tuple[str, int]:
    """Some arguments take any id, but are named for a segment, as `workspace_id` is for `workspaces`."""
    return _longest(
        {
            name: segment.end()
            for name in required
            for segment in re.finditer(r"(\w+?)s?/\{\}(?=/)", path)
            if name.endswith("_id") and _stem(name).endswith(segment[1].lower())
        }
    )


def _longest(lengths: Mapping[str, int]) -> tuple[str, int]:
    longest = [name for name in lengths if lengths[name] == max(lengths.values())]
    return (longest[0], lengths[longest[0]]) if len(longest) == 1 else ("", 0)


def _filled(
    type_name: str, path: str, arguments: Mapping[str, bool], taken: Mapping[str, set[str]], *, is_only_way: bool
) -> str | None:
    """None unless each variable has an argument of its own."""
    if arguments.get(_GROUP):
        path = path.replace(f"/resourceGroups/{VARIABLE}", f"/resourceGroups/{{{_GROUP}}}")
    if NAME in arguments:
        if not path.endswith(VARIABLE):
            return None
        path = f"{path.removesuffix(VARIABLE)}{{{NAME}}}"
    if record := re.search(r"dns_(\w+)_record$", type_name):  # the provider says only that this segment is a choice
        path = path.replace(f"{VARIABLE}/{VARIABLE}/", f"{VARIABLE}/{record[1].upper()}/")
    path = path.replace(f"/locations/{VARIABLE}", "/locations/{location}") if arguments.get("location") else path
    collections = [piece.split("/")[-2] for piece in path.split(VARIABLE)[:-1]]
    if "resourceGroups" in collections or "" in collections:
        return None
    free = [name for name in arguments if arguments[name] and name not in (NAME, _GROUP) and name not in taken]
    names = [name for name in free if name.endswith("_name") and not name.endswith(_NO_PARENTS)]
    is_forced = is_only_way and len(names) == len(collections) and NAME in arguments

    def likenesses(order: Sequence[str]) -> list[float]:
        return [_likeness(type_name, *pair) for pair in zip(order, collections, strict=True)]

    best = max(
        permutations(names if is_forced else free, len(collections)),
        key=lambda order: sum(likenesses(order)),
        default=None,
    )
    if best is None or not (is_forced or all(each >= _ALIKE for each in likenesses(best))):
        return None
    for name in best:
        path = path.replace(VARIABLE, f"{{{name}}}", 1)
    return path


def _likeness(type_name: str, argument: str, collection: str) -> float:
    """An argument is named for its segment, or for the type of which this one is a part."""
    stem, word = _stem(argument), collection.lower().removesuffix("s")
    if not argument.endswith("_name"):
        return float(stem == word)
    is_named_for_type = letters(type_name).removeprefix("azurerm").startswith(stem.removesuffix("job"))
    return max(SequenceMatcher(None, stem, word).ratio(), _ALIKE * (is_named_for_type or stem.endswith(word)))


def _stem(argument: str) -> str:
    return letters(re.sub("(_resource)?_(id|name)$", "", argument))


def _row(address: _Address, arguments: Mapping[str, bool]) -> Row:
    parts = [name for name in placeholders(address.template) if name in arguments]
    if NAME in parts and "location" not in parts:
        within = [name for name in parts if name != NAME]
        scope = "resource_group" if within == [_GROUP] else "parent" if within else "account"
        return {"what": NAME, "key": NAME, "scope": scope, "within": ",".join(within)}
    key = ",".join(f"{name}>*" if name == address.parent else name for name in parts)
    return {"what": "resource id", "key": key, "scope": "global" if address.parent else "account"}


def _share_namespaces(rows: dict[str, Row], forms: Mapping[str, IdForm]) -> None:
    """Types that name objects of one ARM type compete, as Linux and Windows virtual machines do."""
    sharers = defaultdict(list)
    for type_name, row in rows.items():
        if row["what"] == NAME:
            sharers[forms[type_name].path.lower(), row["scope"]].append(row)
    for (path, _), shared in sharers.items():
        is_one_type = f"{VARIABLE}/{VARIABLE}" not in path and SCOPE not in path
        if len(shared) > 1 and is_one_type and sum(other == path for other, _ in sharers) == 1:
            for row in shared:
                row["namespace"] = path.rpartition("/providers/")[2].replace(f"/{VARIABLE}", "")
