import os

import pytest
from hypothesis import settings

from tests.support.programs import put_on_path
from tests.support.service import Service

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
put_on_path("opa")
Service.may_fork = True
# OPA, Helm and Terraform are started hundreds of times, and spend much of their short lives collecting garbage.
os.environ.setdefault("GOGC", "400")
os.environ.setdefault("GOMAXPROCS", "1")  # the workers already keep every core busy


@pytest.fixture(scope="session", autouse=True)
def clean_environment():
    """None of the developer's own settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("POLICYSVC_", "TF_REATTACH"))]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def opa(clean_environment):
    from policysvc.model.limits import Limits
    from policysvc.policy.sets.loading import builtin_bundles
    from tests.support.shared_opa import SharedOpa

    client = SharedOpa.from_environment(Limits(), preload=builtin_bundles)
    yield client
    client.close()


@pytest.fixture(scope="session")
def remembering_opa(clean_environment):
    from policysvc.model.limits import Limits
    from policysvc.policy.sets.loading import builtin_bundles
    from tests.support.remembering_opa import RememberingOpa

    client = RememberingOpa.from_environment(Limits(), preload=builtin_bundles)
    yield client
    client.close()


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    """Terraform's environment. The clouds are shared, so a test that applies must empty them."""
    from scripts.cloud_stand_ins import clouds

    with clouds(tmp_path_factory.mktemp("home")) as environment:
        yield environment
