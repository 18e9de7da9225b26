"""The texts that go into providers' credentials. They are sensitive whether or not their variables say so."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.modules import Module
from policysvc.inventory.targets.settings import written_arguments
from policysvc.inventory.values.from_plan import IsSecret, PlanReader
from policysvc.inventory.values.resolver import find_provider_block
from policysvc.redaction.forms import WHOLE_WORD_BELOW, texts_in
from policysvc.redaction.in_plan import Inputs, credential_arguments
from policysvc.terraform.plan.expressions import arguments, is_constant, provider_cloud, traversals
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.source.marks import sensitive_parts, unmarked

if TYPE_CHECKING:
    from policysvc.terraform.source.tree import Block


def credential_texts(plan: Plan, root: Module, facts: CloudFacts) -> set[str]:
    """Those that a variable declares sensitive are left out, since they carry a mark already."""
    inputs = Inputs(plan, only_if_alone=True)
    found: set[str] = set()
    for config, _, expression in credential_arguments(plan, facts.secret_names):
        if traversals(expression):
            module = root.find(config.get("module_address") or "")
            found.update(texts_in(list(inputs.of_expression(module.call.path, expression))))
    for module, block, path in credentials_in_source(plan, root, facts):
        found.update(_in_source(partial(_evaluated, plan, module, block, path)))
    declared = set(texts_in(list(Inputs(plan).of_sensitive_variables()))) if found else set()
    return {text for text in found - declared if len(text) >= WHOLE_WORD_BELOW}


def provider_blocks(plan: Plan, root: Module) -> Iterator[tuple[Json, Module, "Block"]]:
    """The plan's provider configurations whose source is there."""
    for config in plan.provider_configs.values() if root.call.source else ():
        module = root.find(config.get("module_address") or "")
        if block := find_provider_block(module, config["name"], config.get("alias")):
            yield config, module, block


def credentials_in_source(plan: Plan, root: Module, facts: CloudFacts) -> Iterator[tuple[Module, "Block", str]]:
    """The secret paths of provider blocks whose values a plan drops: in expressions, objects and dynamic blocks."""
    for config, module, block in provider_blocks(plan, root):
        names = facts.secret_names(provider_cloud(config))
        constants = {path for path, expression in arguments(config.get("expressions")) if is_constant(expression)}
        for path in {path for path, _ in written_arguments(block)} - constants:
            value = None if names.has(path) else unmarked(_evaluated(plan, module, block, path, lambda _: False))
            yield from ((module, block, at) for at in dict(names.members(path, value)))


def _evaluated(plan: Plan, module: Module, block: "Block", path: str, is_secret: IsSecret) -> Any:
    from policysvc.inventory.values.from_source import SourceReader

    reader = SourceReader(plan, PlanReader(plan, is_secret), is_secret)
    return reader.values_with_marks(module, block, None, path).value


def _in_source(evaluate: Callable[[IsSecret], Any]) -> Iterator[str]:
    """A credential, and the variables' texts that it is made of. A plan does not show those behind a local."""
    read: set[str] = set()

    def note(text: str) -> bool:
        read.add(text)
        return False

    def reaching(texts: list[str]) -> list[str]:
        """Those whose mark arrives at the credential."""
        if not texts or not sensitive_parts(evaluate(set(texts).__contains__)):
            return []
        middle = len(texts) // 2
        return reaching(texts[:middle]) + reaching(texts[middle:]) if middle else texts

    values = evaluate(note)
    for credential in filter(None, texts_in(unmarked(values))):
        # A text that is neither part of the credential nor long enough to hold it only chose it, like a stage's name.
        candidates = sorted(text for text in read if text in credential or len(text) >= len(credential))
        if sensitive_parts(values):
            yield from (text for text in candidates if text in credential or credential in text)
        else:
            yield credential
            yield from reaching(candidates)
