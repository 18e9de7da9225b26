"""The strings that the policy input and stored ledgers hold."""

import pytest

from policysvc.inventory.keys.model import (
    NOT_IN_SCOPE,
    Claim,
    KeyScope,
    PartKind,
    ScopePart,
    UniqueKey,
    decode_part,
    encode_key,
    encode_part,
)
from policysvc.inventory.views.documents import claim_document

KNOWN = ScopePart("shop")
UNKNOWN = ScopePart("var.vpc", PartKind.UNKNOWN)
DEFAULT = ScopePart("vpc_id", PartKind.DEFAULT)
NEW = ScopePart("aws_vpc.main", PartKind.NEW)


@pytest.mark.parametrize(
    ("text", "is_known", "encoded"),
    [("jobs", True, "jobs"), ("?jobs", True, "=?jobs"), ("=jobs", True, "==jobs"), ("jobs", False, "?jobs")],
)
def test_a_known_key_never_reads_as_an_unknown_one(text, is_known, encoded):
    assert encode_key(UniqueKey("aws_sqs_queue", text, is_known)) == encoded


@pytest.mark.parametrize(
    ("part", "in_input", "in_ledger"),
    [
        (NOT_IN_SCOPE, "", ""),
        (KNOWN, "shop", "shop"),
        (UNKNOWN, "?var.vpc", "?"),
        (DEFAULT, "?default vpc_id", "?default vpc_id"),
        (NEW, "@aws_vpc.main", "@"),
        (ScopePart("", PartKind.KNOWN, (KNOWN, KNOWN)), "shop / shop", "shop / shop"),
        (ScopePart("", PartKind.KNOWN, (KNOWN, NEW)), "shop / @aws_vpc.main", "@"),
        (ScopePart("", PartKind.UNKNOWN, (KNOWN, UNKNOWN)), "?shop / ?var.vpc", "?"),
        (ScopePart("", PartKind.DEFAULT, (DEFAULT, KNOWN)), "?default vpc_id / shop", "?"),
    ],
)
def test_a_part_is_written_as_released_and_read_back(part, in_input, in_ledger):
    assert (encode_part(part), encode_part(part.portable())) == (in_input, in_ledger)
    assert decode_part(in_ledger) == part.portable()


@pytest.mark.parametrize(
    ("parent", "named"),
    [
        (KNOWN, (["account"], False, False)),
        (NEW, (["account"], True, False)),
        (DEFAULT, (["account", "parent"], False, True)),
    ],
)
def test_a_claim_says_in_named_fields_what_is_not_known(parent, named):
    scope = KeyScope(UNKNOWN, ScopePart("us-east-1"), NOT_IN_SCOPE, parent)
    claim = Claim(
        UniqueKey("group", "web"), scope, "parent", "name", None, "web", False, "created", False, None, "error"
    )
    document = claim_document(claim)
    assert (document["unknown"], document["parent_is_new"], document["parent_is_default"]) == named
