"""Makes a row of keys from the attributes that address an object."""

from collections.abc import Sequence

from policysvc.providers.generator.provider import Provider
from policysvc.providers.keys import ASSIGNED, NAME, Row

# Where a type has no argument of one of these names, the provider's configuration gives the value.
PLACES = {"account_id": "account", "subscription_id": "account", "project": "account", "region": "region"}
LOCATING = ("location", "region", "zone")


def row_of_address(provider: Provider, type_name: str, address: Sequence[str], source: str) -> Row | None:
    """None unless a configuration sets the whole address. An id that is computed may still be made from a name."""
    arguments = provider.arguments(type_name)
    own = [name for name in address if name in arguments]
    if not own or any(name not in arguments and name not in PLACES for name in address):
        return None
    if "region" in address and "region" not in own:
        return None
    # A name in a location needs a cloud whose locations we know. Any other key takes the location as one more part.
    if NAME in own and not set(own) & {*LOCATING, *PLACES}:
        within = [name for name in own if name != NAME]
        scope = "parent" if within else "account"
        return {"what": NAME, "key": NAME, "scope": scope, "within": ",".join(within), "source": source}
    key = ",".join(key_part(provider, type_name, name) for name in own)
    is_anchored = any(arguments[name] for name in own)
    return {"what": "identity", "key": key, "scope": "account", "source": source} if is_anchored else None


def key_part(provider: Provider, type_name: str, name: str) -> str:
    """Two objects that leave out a place share it. Two that leave an id to the cloud do not."""
    attribute = provider.attributes(type_name)[name]
    is_shared = name in (*LOCATING, *PLACES) or not attribute.get("computed")
    return f"{name}?" if attribute.get("optional") and is_shared else name


def assigned(source: str) -> Row:
    return {"what": "id", "scope": ASSIGNED, "source": source}
