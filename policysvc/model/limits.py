"""How much input is accepted, and how long policies may run."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from policysvc.model.errors import ConfigError, TooLarge

MIB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    """The limits on input and time. Each field is set by the variable `POLICYSVC_<FIELD>`."""

    max_plan_mib: int = 256
    max_source_mib: int = 256
    max_source_files: int = 50_000
    policy_timeout_seconds: int = 60

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        return cls(
            **{
                field.name: positive_number(variable, environment[variable])
                for field in fields(cls)
                if environment.get(variable := f"POLICYSVC_{field.name.upper()}")
            }
        )


def plan_too_large(limits: Limits) -> TooLarge:
    return TooLarge(
        f"The plan is larger than {limits.max_plan_mib} MiB. Split the workspace, or raise POLICYSVC_MAX_PLAN_MIB."
    )


def positive_number(variable: str, text: str) -> int:
    if not text.strip().isdecimal() or int(text) == 0:
        raise ConfigError(f"{variable} is {text!r}. Set it to a whole number above zero.")
    return int(text)
