"""Gathers a plan's one set of secrets from everything that can tell of one."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from policysvc.inventory.clouds.identifiers import parse_identifier
from policysvc.inventory.modules import ModuleCall
from policysvc.inventory.sensitive.in_facts import sensitive_facts
from policysvc.inventory.sensitive.public import public_facts
from policysvc.inventory.steps import Steps
from policysvc.redaction.forms import WHOLE_WORD_BELOW, texts_in, with_encodings, with_parts
from policysvc.redaction.in_plan import configured_secrets, marked_secrets, named_secrets
from policysvc.redaction.secrets import PlanSecrets


def find_secrets(inventory: Steps, root: ModuleCall) -> PlanSecrets:
    plan, resolver = inventory.plan, inventory.resolver
    derived = sensitive_facts(inventory, resolver, [*inventory.resources, *inventory.data_sources])
    credentials = [*resolver.credentials, *inventory.declarations.credentials()]
    declared = set(texts_in([*configured_secrets(plan, inventory.facts.secret_names), *credentials, *derived]))

    def others() -> set[str]:
        marked = texts_in([*marked_secrets(plan), *_ephemeral_values(inventory, root)])
        # An ARN under such a name only says where the secret is kept.
        named = (text for text in named_secrets(plan, inventory.facts.secret_names) if not parse_identifier(text))
        return with_encodings([*with_parts([*declared, *marked]), *named]) | computed_forms(resolver.computed_secrets)

    return PlanSecrets(with_encodings(declared), others, partial(public_facts, inventory))


def computed_forms(values: Iterable[Any]) -> set[str]:
    """Of the sensitive values that evaluating source gave."""
    return with_encodings(with_parts(text for text in texts_in(list(values)) if len(text) >= WHOLE_WORD_BELOW))


def _ephemeral_values(inventory: Steps, root: ModuleCall) -> Iterator[Any]:
    """A plan holds their defaults, and only the source says that they are ephemeral."""
    for call in root.descendants() if inventory.source else ():
        for name, declaration in (call.config.get("variables") or {}).items():
            block = call.source.block("variable", name) if call.source else None
            if block and "ephemeral" in block.attributes and block.attributes["ephemeral"].text != "false":
                yield from (declaration.get("default"), None if call.parent else inventory.plan.variables.get(name))
