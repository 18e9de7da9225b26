"""One of the provider's types, with what each source says of it, and its attributes under the sources' names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from policysvc.providers.generator.keys import letters
from policysvc.providers.generator.provider import InstalledProvider
from policysvc.terraform.plan.model import Json
from scripts.facts.aws.answers import Answer
from scripts.facts.aws.api import Calls, own_words
from scripts.facts.aws.cloudformation import schema_for

_ENDING = re.compile("(identifier|name|arn|id)$")


@dataclass(frozen=True)
class ResourceType:
    provider: InstalledProvider
    name: str
    answer: Answer
    calls: Calls | None

    @cached_property
    def attributes(self) -> Json:
        return self.provider.attributes(self.name)

    @cached_property
    def arguments(self) -> dict[str, bool]:
        return {
            name: is_required for name, is_required in self.provider.arguments(self.name).items() if name != "region"
        }

    @cached_property
    def cloudformation(self) -> Json | None:
        return schema_for(self.calls) if self.calls else None

    @cached_property
    def own_name(self) -> str | None:
        """The argument that names the object itself."""
        names = [name for name in self.arguments if name.endswith("name") and self.is_own(name)]
        return "name" if "name" in names else max(names, key=len, default=None)

    def is_own(self, member: str) -> bool:
        """Whether a member speaks of the object itself, as `RoleName` does for a role, and not of its parent."""
        stem = _stem(member)
        return letters(self.name).endswith(stem) or bool(self.calls and self.calls.noun.endswith(stem))

    def attribute_for(self, member: str) -> str | None:
        """Sources spell one thing `FunctionName`, `function-name` or `function`, and an object's own `Name` in full."""
        spelled = letters(member)
        if same := next((name for name in self.attributes if letters(name) == spelled), None):
            return same
        if self.is_own(member):
            ending = spelled.removeprefix(_stem(member))
            if ending == "name" or (not ending and self.calls and member in self.calls.given):
                return self.own_name
            own = [name for name in self.attributes if ending and name.endswith(ending) and self.is_own(name)]
            return max(own, key=len, default=None)
        alike = [name for name in self.arguments if _stem(name) == _stem(member)]
        longer = [name for name in self.arguments if letters(name).endswith(spelled)]
        shorter = [name for name in self.arguments if not self.is_own(name) and spelled.endswith(letters(name))]
        return next((found[0] for found in (alike, longer, shorter) if len(found) == 1), None)

    def arguments_for(self, members: Iterable[str]) -> list[str]:
        """Empty unless each member has an argument of its own."""
        found = [self.attribute_for(member) or "" for member in members]
        return found if self.arguments.keys() >= set(found) and len(set(found)) == len(found) else []

    def target_of(self, argument: str) -> str | None:
        """The type whose id or ARN an argument holds, where the argument is named for a type of the same service."""
        stem, _, ending = argument.rpartition("_")
        words = self.name.split("_")
        service = "_".join(words[: len(words) - len(own_words(self.name))])
        # EC2's oldest types, such as aws_vpc, have no prefix.
        prefixes = {"id": (service, "aws"), "arn": (service,), "identifier": (service,)}.get(ending, ())
        types = (f"{prefix}_{stem}" for prefix in prefixes)
        return next(
            (each for each in types if each in self.provider.schema["resource_schemas"] and each != self.name), None
        )


def _stem(member: str) -> str:
    return _ENDING.sub("", letters(member))
