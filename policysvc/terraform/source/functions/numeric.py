"""Functions over numbers and address prefixes."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

from policysvc.terraform.source.coerce import boolean, number, sequence, text, whole
from policysvc.terraform.source.values import EvaluationError, Number, Unsupported, exact, from_exact

_MAX_RANGE = 1024  # Terraform's own limit
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"

Network = IPv4Network | IPv6Network
_PREFIX = re.compile(r"[0-9a-fA-F:.]+/[0-9]+")
_MAX_EXTENSION = 32


def _range(first: Any, second: Any = None, third: Any = None) -> list[Number]:
    start, end = (Fraction(0), _exact(first)) if second is None else (_exact(first), _exact(second))
    step = Fraction(-1 if end < start else 1) if third is None else _exact(third)
    if start == end:
        return []
    if step == 0 or not 0 <= (end - start) / step <= _MAX_RANGE:
        raise EvaluationError("a range is too long or has no end")
    return [from_exact(start + step * place) for place in range(math.ceil((end - start) / step))]


def _sum(items: Any) -> Number:
    if not sequence(items):
        raise EvaluationError("sum is given an empty list")
    return from_exact(sum(map(_exact, items), Fraction(0)))


def _parseint(value: Any, base: Any) -> Number:
    if whole(base) > len(_DIGITS):
        raise Unsupported("parseint is not evaluated above base 36")
    digits = text(value)[1:] if text(value).startswith(("+", "-")) else text(value)
    if not isinstance(value, str) or whole(base) < 2 or not digits or set(digits.lower()) - set(_DIGITS[: whole(base)]):
        raise EvaluationError("parseint is not given a number in that base")
    return from_exact(Fraction(int(value, whole(base))))


def _exact(value: Any) -> Fraction:
    return exact(number(value))


def _network(prefix: Any) -> Network:
    written = text(prefix)
    if not _PREFIX.fullmatch(written):
        raise EvaluationError("an address prefix is not in CIDR notation")
    # Go and Python disagree on octets with leading zeros, and on IPv4 addresses inside IPv6 ones.
    if "." in written and (":" in written or re.search(r"\b0\d", written)):
        raise Unsupported("an address prefix has a form that is not evaluated; the usual form would settle it")
    try:
        return ip_network(written, strict=False)
    except ValueError:
        raise EvaluationError("an address prefix is not in CIDR notation") from None


def _size(network: Network, new_bits: int) -> int:
    """Return the number of addresses in a subnet."""
    if network.prefixlen + new_bits > network.max_prefixlen:
        raise EvaluationError("an address prefix cannot be extended so far")
    return 1 << (network.max_prefixlen - network.prefixlen - new_bits)


def _address(network: Network, offset: int) -> str:
    if not -network.num_addresses <= offset < network.num_addresses:
        raise EvaluationError("an address prefix has too few addresses")
    return str(network[offset])


def _cidrnetmask(prefix: Any) -> str:
    network = _network(prefix)
    if network.version != 4:
        raise EvaluationError("only IPv4 has netmasks")
    return str(network.netmask)


def _cidrsubnet(prefix: Any, new_bits: Any, number: Any) -> str:
    network, bits, place = _network(prefix), whole(new_bits), whole(number)
    if bits < 0 or place < 0:
        raise Unsupported("cidrsubnet is given a negative number")
    return f"{_address(network, place * _size(network, bits))}/{network.prefixlen + bits}"


def _cidrsubnets(prefix: Any, *new_bits: Any) -> list[str]:
    network, free, subnets = _network(prefix), 0, []
    if int(network.network_address) == 0:
        raise Unsupported("cidrsubnets is given a prefix that starts at zero, which Terraform may refuse")
    for bits in map(whole, new_bits):
        if not 1 <= bits <= _MAX_EXTENSION:
            raise EvaluationError("cidrsubnets extends a prefix by 1 to 32 bits")
        size = _size(network, bits)
        start = free + -free % size
        subnets.append(f"{_address(network, start)}/{network.prefixlen + bits}")
        free = start + size
    return subnets


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": lambda value: from_exact(abs(_exact(value))),
    "ceil": lambda value: math.ceil(_exact(value)),
    "cidrhost": lambda prefix, number: _address(_network(prefix), whole(number)),
    "cidrnetmask": _cidrnetmask,
    "cidrsubnet": _cidrsubnet,
    "cidrsubnets": _cidrsubnets,
    "floor": lambda value: math.floor(_exact(value)),
    "max": lambda first, *others: max(map(number, (first, *others))),
    "min": lambda first, *others: min(map(number, (first, *others))),
    "parseint": _parseint,
    "range": _range,
    "signum": lambda value: (whole(value) > 0) - (whole(value) < 0),
    "sum": _sum,
    "tobool": lambda value: None if value is None else boolean(value),
    "tonumber": lambda value: None if value is None else number(value),
}
