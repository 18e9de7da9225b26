"""The generated limits on names, which are read when a plan first has one of a provider's types."""

from policysvc.providers.keys import Row, our_rows
from policysvc.providers.schema import FOLDER

NAME_LIMITS_FILE = "generated/name_limits.tsv"


def generated_limits(type_name: str) -> list[Row]:
    return our_rows(FOLDER / type_name.partition("_")[0] / NAME_LIMITS_FILE, type_name)
