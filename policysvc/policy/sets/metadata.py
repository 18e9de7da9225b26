"""What a native rule says of itself in its package's METADATA."""

from collections.abc import Collection, Iterator
from typing import Any

from policysvc.inventory.views.gaps import GAPS
from policysvc.inventory.views.traits import TRAITS
from policysvc.model.errors import PolicyError
from policysvc.model.report import BUILTIN, Drawing, Level, OnUnknown, Rule
from policysvc.model.spelling import closest, did_you_mean
from policysvc.policy.rego.syntax import RegoModule
from policysvc.policy.sets.native_dialect import Metadata, Narrowing

_KEYS = ("level", "on_unknown", "narrow_to", "relies_on", "drawn_as")


def read_metadata(module: RegoModule, origin: str) -> Metadata:
    name, annotations = ".".join(module.package[1:]), module.annotations
    custom = annotations.get("custom") or {}
    where = f"{module.place}: in METADATA, custom"
    level = custom.get("level", Level.SOFT_MANDATORY)
    level = Level.OFF if level is False else level  # YAML reads a bare `off` as false
    if level not in list(Level):
        raise PolicyError(f"{module.place}: custom.level in METADATA is {level!r}. Use one of {', '.join(Level)}.")
    links = [resource["ref"] for resource in annotations.get("related_resources", ())]
    docs = next((link for link in links if link.startswith(("https://", "http://"))), None)

    narrow_to = custom.get("narrow_to", {})
    if not isinstance(narrow_to, dict):
        raise PolicyError(f"{where}.narrow_to must hold types, traits or both.")
    _require_known(narrow_to, Narrowing._fields, f"{where}.narrow_to")
    narrowing = Narrowing(*(_words(narrow_to, key, f"{where}.narrow_to") for key in Narrowing._fields))
    _require_known(narrowing.traits, TRAITS, f"{where}.narrow_to.traits")
    relies_on = _words(custom, "relies_on", where)
    _require_known(relies_on, GAPS, f"{where}.relies_on")
    drawn_as = custom.get("drawn_as")
    _require_known([str(drawn_as)] if drawn_as else (), list(Drawing), f"{where}.drawn_as")
    # A random suffix is good practice, so our own rules about names and aliases only list what they cannot judge.
    on_unknown = str(custom.get("on_unknown", OnUnknown.WARN if origin == BUILTIN else OnUnknown.FAIL))
    _require_known([on_unknown], list(OnUnknown), f"{where}.on_unknown")
    title = annotations.get("title") or name
    rule = Rule(name, title, Level(level), origin, docs, drawn_as and Drawing(drawn_as), OnUnknown(on_unknown))
    # An edited copy of one of our rules may no longer judge each alone, and would then pass what it did not see.
    return Metadata(rule, narrowing, relies_on, origin == BUILTIN and custom.get("judges_each_alone") is True)


def misspelt_keys(module: RegoModule) -> Iterator[str]:
    """Yield a warning for each key under `custom` that is nearly one of ours. Authors may keep their own keys there."""
    custom = module.annotations.get("custom") or {}
    for key in sorted(map(str, custom.keys() - _KEYS)):
        for meant in closest(key.lower(), set(_KEYS) - custom.keys(), likeness=0.75):
            yield f"{module.place}: custom.{key} in METADATA has no effect. Did you mean {meant}?"


def _words(holder: dict[str, Any], key: str, where: str) -> tuple[str, ...]:
    """Read a list of words. An empty list is refused: it could mean every resource or none."""
    if key not in holder:
        return ()
    value = holder[key]
    if not isinstance(value, list) or not value or not all(isinstance(word, str) and word for word in value):
        raise PolicyError(f"{where}.{key} must be a list of one or more words, such as [a, b].")
    return tuple(value)


def _require_known(words: Collection[str], known: Collection[str], where: str) -> None:
    for word in words:
        if word not in known:
            raise PolicyError(f"{where} has {word!r}, which is not known. {did_you_mean(word, known)}")
