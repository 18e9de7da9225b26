"""Every way in which policysvc can fail to judge. A message names the cause and the next step."""


class CannotJudge(Exception):
    """A failure to give a verdict. The command line exits with 2, HTTP answers `status`, and a run task fails."""

    code = "cannot_judge"
    status = 500

    def __init_subclass__(cls, code: str | None = None, status: int | None = None) -> None:
        """Set a subclass's code and status. It inherits what it leaves out."""
        if code:
            cls.code = code
        if status:
            cls.status = status


class BadInput(CannotJudge, code="bad_input", status=400):
    """What the caller gave is wrong."""


class NoTests(BadInput):
    """A folder of policies has no test that would run."""


class TooLarge(CannotJudge, code="too_large", status=413):
    """An input is over one of the limits."""


class ConfigError(CannotJudge, code="bad_configuration"):
    """A setting, `policysvc.hcl` or a table of cloud facts is wrong."""


class PolicyError(CannotJudge, code="policy_error"):
    """A policy set does not load, or gives a result that cannot be trusted."""


class NoRules(PolicyError):
    """A folder has nothing to run, though it may serve another as a library."""


class OpaUnavailable(CannotJudge, code="opa_unavailable", status=503):
    """OPA does not start, or does not answer."""
