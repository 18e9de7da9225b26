"""The partitions of AWS. They share no account, name or service."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from policysvc.providers.schema import FOLDER

PARTITIONS_FILE = "generated/partitions.tsv"
COMMERCIAL = "aws"


class Partition(NamedTuple):
    name: str  # as in an ARN
    regions: str  # a regular expression
    domain: str


@lru_cache(1024)
def partition_of(region: str) -> Partition | None:
    return next((each for each in _partitions() if re.fullmatch(each.regions, region)), None)


@cache
def _partitions() -> list[Partition]:
    _comment, _header, *lines = (FOLDER / "aws" / PARTITIONS_FILE).read_text(encoding="utf-8").splitlines()
    return [Partition(*line.split("\t")) for line in lines]
