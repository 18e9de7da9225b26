"""The environment variables from which providers take their region and account."""

from collections.abc import Mapping

from policysvc.inventory.clouds.registry import CLOUDS
from policysvc.model.run import HIDDEN
from policysvc.providers.addresses import without_credentials
from policysvc.providers.declaration import target_variables

_TELLING = frozenset(
    name for cloud in CLOUDS for name in (*cloud.region_variables, *cloud.zone_variables, *cloud.account_variables)
)
_TAGGED = tuple(f"{name}_" for cloud in CLOUDS for name in cloud.tagged_variables)
_CREDENTIALS = frozenset(name for cloud in CLOUDS for name in cloud.credential_variables)


def is_known_variable(name: str) -> bool:
    return name in _TELLING or name in _CREDENTIALS or name.startswith(_TAGGED) or name in target_variables()


def worth_keeping(environment: Mapping[str, str]) -> dict[str, str]:
    """People put credentials in plain variables too. To a provider, an empty variable is not set."""
    return {
        name: _kept(name, value.strip())
        for name, value in environment.items()
        if is_known_variable(name) and value.strip()
    }


def _kept(name: str, value: str) -> str:
    if name in _CREDENTIALS or value == HIDDEN:
        return HIDDEN
    return without_credentials(value) if name in target_variables() else value
