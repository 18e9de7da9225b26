"""The last step of every check: no report leaves the pipeline without passing through here."""

import re
from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from typing import Any

from policysvc.model.report import Finding, Report
from policysvc.redaction.secrets import Secrets
from policysvc.redaction.source_text import PublicSource

# Every other field is masked, so a new one is too. These come from Terraform's addresses, the operator's files or a
# hash, where a mask would only tell what the secret is. A patch cannot be masked: it is shown whole or not at all.
_UNMASKED = {"address", "addresses", "location", "fix_location", "id", "cause", "revision", "commit"}
_UNMASKED |= {"rule", "rules", "docs", "waivers", "not_covered", "preflight", "changes", "patch", "source_line"}
_HEADER = re.compile(r'(?:"?[\w-]+"?[ \t]*)++[=:]?[ \t]*\[?\{?')


def redacted(report: Report, secrets: Secrets, source: PublicSource) -> Report:
    addresses = list({address for finding in report.findings for address in finding.addresses})
    has_change = cache(source.has_change)

    def of_finding(given: Finding) -> Finding:
        finding: Finding = _masked(given, secrets, given.addresses)
        if finding.source_line and not _HEADER.fullmatch(finding.source_line):
            finding = replace(finding, source_line=None)
        return finding if all(map(has_change, finding.changes)) else replace(finding, changes=(), patch=None)

    unchecked = tuple(_masked(entry, secrets, [entry.address]) for entry in report.unchecked)
    rest: Report = _masked(replace(report, findings=(), unchecked=()), secrets, addresses)
    return replace(rest, findings=tuple(map(of_finding, report.findings)), unchecked=unchecked)


def _masked(value: Any, secrets: Secrets, addresses: Sequence[str]) -> Any:
    if isinstance(value, str) and not isinstance(value, Enum):
        return value and secrets.mask_around(addresses, value)
    if isinstance(value, tuple | list):
        items = [_masked(item, secrets, addresses) for item in value]
        return getattr(value, "_make", type(value))(items)
    if isinstance(value, dict):
        return {key: _masked(item, secrets, addresses) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        before = {each.name: getattr(value, each.name) for each in fields(value) if each.name not in _UNMASKED}
        after = {name: item and _masked(item, secrets, addresses) for name, item in before.items()}
        return value if after == before else replace(value, **after)
    return value
