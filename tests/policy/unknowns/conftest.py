from tests.policy.sets.conftest import opa

__all__ = ["opa"]
