"""Turns what native rules return into findings, with evidence and source lines."""

from collections.abc import Iterable, Sequence
from typing import Any

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Provider, Resource, with_step
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.views.evidence import FACTS, evidence
from policysvc.inventory.views.gaps import why_no_region
from policysvc.model.errors import PolicyError
from policysvc.model.report import BUILTIN, Finding, Level, Need, Remedy, Rule, Unchecked
from policysvc.policy.subject import Judgement, Subject
from policysvc.redaction.secrets import Secrets

MAX_EXPLAINED_ADDRESSES = 20
_OPTIONAL: dict[str, type] = {
    "fix": str,
    "key": str,
    "cause": str,
    "name": str,
    "advisory": bool,
    "new": bool,
    "show": list,
    "because": list,
}
_KINDS: dict[type, str] = {str: "a string", bool: "true or false", list: "an array of strings"}


def read_findings(values: Sequence[Any], rule: Rule, subject: Subject, secrets: Secrets) -> Judgement:
    """Check and convert a native rule's result.

    `values` holds the rule's `findings`, or nothing if that is undefined.
    """
    if not values or not isinstance(values[0], list):
        raise PolicyError(f"{rule.name}: `findings` must be a set. Write `findings contains finding.fail(...) if`.")
    if rule.origin != BUILTIN:
        secrets = subject.secrets  # it may quote `before`, a variable or an output
    judgement = Judgement()
    for item in values[0]:
        _check(item, rule)
        if item["status"] == "unknown":
            addresses = _addresses(item, subject.inventory, secrets) or ("plan",)
            judgement.unchecked += [
                Unchecked(address, _reason(item, address, subject, secrets), (rule.name,)) for address in addresses
            ]
        else:
            judgement.findings.append(_finding(item, rule, subject.inventory, secrets))
    return judgement


def _reason(item: dict[str, Any], address: str, subject: Subject, secrets: Secrets) -> str:
    """Return why a rule could not judge an address.

    A rule that lacks a region or an account says so in `show`. Only the inventory knows why it is not known.
    """
    thing, lacking = subject.inventory.by_address.get(address), item.get("show") or ()
    if thing and "region" in lacking and thing.region.value is None and thing.region.evidence:
        return subject.secrets.in_own_words.mask(why_no_region(thing))
    if isinstance(thing, Resource) and "account" in lacking:
        account = account_of(thing, subject.inventory.facts)
        if account.value is None and account.evidence:
            why = with_step("; ".join(account.evidence), "a literal there")
            return secrets.mask(f"{item['message'].partition('; ')[0]}: {why}")
    return secrets.mask(item["message"])


def _check(item: Any, rule: Rule) -> None:
    if fault := _fault(item):
        raise PolicyError(f"{rule.name} gave a result that is not a finding. {fault}")


def _fault(item: Any) -> str | None:
    """Say why an item is not a finding, if it is not. This quotes no value, which could be a secret."""
    if not isinstance(item, dict) or item.get("status") not in ("fail", "unknown"):
        return "Build it with finding.fail, finding.fail_with or finding.unknown from data.lib.finding."
    if not isinstance(item.get("message"), str):
        return "Its message must be a string."
    if not _is_texts(item.get("addresses")):
        return "Its subject must be a resource, a provider, an address, or an array or set of them."
    if not item.keys() <= {"status", "message", "addresses", "remedies", *_OPTIONAL}:
        return f"Its details may be only {', '.join(_OPTIONAL)}, remedies."
    if not isinstance(remedies := item.get("remedies") or [], list) or not all(map(_is_remedy, remedies)):
        return "Its detail remedies must be an array of what data.lib.remedy builds."
    for key, kind in _OPTIONAL.items():
        if item.get(key) is not None and not (_is_texts(item[key]) if kind is list else isinstance(item[key], kind)):
            return f"Its detail {key} must be {_KINDS[kind]}."
    return None if set(item.get("show") or ()) <= set(FACTS) else f"Its detail show may list {', '.join(FACTS)}."


def _is_remedy(value: Any) -> bool:
    is_built = isinstance(value, dict) and value.get("need") in list(Need)
    return is_built and _is_texts(value.get("addresses")) and _is_texts(value.get("values"))


def remedies_in(item: dict[str, Any]) -> Iterable[Remedy]:
    for each in item.get("remedies") or ():
        # A finding that its rule is not sure of is no reason to move anything.
        is_passive = each["need"] == Need.APART or bool(item.get("advisory"))
        yield Remedy(Need(each["need"]), tuple(each["addresses"]), tuple(each["values"]), is_passive)


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(text, str) for text in value)


def _addresses(item: dict[str, Any], inventory: Inventory, secrets: Secrets) -> tuple[str, ...]:
    return tuple(
        text if text in inventory.by_address or _is_declared(text, inventory) else secrets.mask(text)
        for text in item["addresses"]
    )


def _is_declared(address: str, inventory: Inventory) -> bool:
    """Tell whether an address names a declaration, and so needs no mask.

    A rule may have put anything in an instance key.
    """
    return "[" not in address and inventory.declarations.find(address) is not None


def _finding(item: dict[str, Any], rule: Rule, inventory: Inventory, secrets: Secrets) -> Finding:
    addresses = _addresses(item, inventory, secrets)
    location = next(filter(None, map(inventory.location, addresses[:MAX_EXPLAINED_ADDRESSES])), None)
    line = inventory.source.line(location) if inventory.source and location else None
    lines = [*(item.get("because") or ()), *evidence_lines(addresses, item.get("show") or (), inventory)]
    return Finding(
        rule=rule.name,
        level=Level.ADVISORY if item.get("advisory") else rule.level,
        addresses=addresses,
        message=secrets.mask_around(addresses, item["message"]),
        fix=secrets.mask(item.get("fix") or ""),
        evidence=tuple(map(secrets.mask, lines)),
        location=location,
        # A block written on one line has its arguments after the brace.
        source_line=secrets.mask("".join(line.partition("{")[:2]).strip()) if line else None,
        docs=rule.docs,
        name=secrets.mask(item["name"]) if item.get("name") else None,
        key=secrets.mask(item.get("key") or ""),
        cause=secrets.mask(item.get("cause") or ""),
        remedies=tuple(remedies_in(item)),
        new=item["new"] if item.get("new") is not None else is_new(addresses, inventory),
    )


def evidence_lines(addresses: Sequence[str], facts: Sequence[str], inventory: Inventory) -> Iterable[str]:
    """Yield how the given facts about each address are known. The caller masks secrets."""
    for address in addresses[:MAX_EXPLAINED_ADDRESSES]:
        sentences: Sequence[str] = ()
        if thing := inventory.by_address.get(address):
            sentences = [sentence for fact in facts for sentence in evidence(inventory, thing, fact)]
        elif declaration := inventory.declarations.find(address):
            sentences = declaration.evidence
        yield from (f"{address}: {sentence}" if len(addresses) > 1 else sentence for sentence in sentences)


def is_new(addresses: Sequence[str], inventory: Inventory) -> bool:
    """Tell whether a finding about these addresses is new.

    A finding is old only if the plan leaves alone all that it names, and creates nothing with a provider in it.
    """
    if inventory.is_all_new:
        return True  # nothing was there before a first plan
    for address in addresses:
        thing = inventory.by_address.get(address)
        if thing is None:
            declaration = inventory.declarations.find(address)
            if declaration is None or declaration.is_new:
                return True
        elif isinstance(thing, Provider):
            if thing.has_for_each or any(resource.action in ("create", "replace") for resource in thing.resources):
                return True
        elif thing.action not in ("no-op", "read"):
            return True
    return not addresses
