"""Why a native rule was never shown a resource or provider, which needs no trace."""

from policysvc.inventory.model import Provider, Resource
from policysvc.inventory.traits import TRAITS
from policysvc.policy.sets.native_dialect import NativeDialect
from policysvc.policy.sets.policy_set import PolicySet
from policysvc.policy.subject import Subject
from policysvc.tools.authoring.explain.outcome import Outcome, not_applicable, passed


def unseen(policies: PolicySet, rule: str, thing: Resource | Provider, subject: Subject) -> Outcome | None:
    dialect = policies.dialect_of(rule)
    if not isinstance(dialect, NativeDialect):
        return None
    narrowing = dialect.narrowing(rule, subject)
    if isinstance(thing, Provider):
        return not_applicable("it judges resources") if any(narrowing) else None
    if not dialect.reads_resources(rule):
        return not_applicable("it reads no resource")
    if not thing.managed and not dialect.reads_resources(rule, "data_sources"):
        return not_applicable("it is a data source")
    if not narrowing.has_type(thing.type):
        return not_applicable(f"it judges only {', '.join(narrowing.types)}")
    if not narrowing.traits or any(thing in subject.resources_with(trait) for trait in narrowing.traits):
        return None
    # Without an estate, nothing was compared, so that is no reason for a pass.
    weighed = [trait for trait in narrowing.traits if subject.estate or trait != "known_elsewhere"]
    if not weighed:
        return not_applicable("it judges against other workspaces and earlier applies, which explain does not read")
    return passed("; ".join(TRAITS[trait].absence for trait in weighed))
