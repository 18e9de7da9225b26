import pytest

from policysvc.service.database.engine import open_database
from tests.service.console.sites import Site
from tests.service.pages.browser import shared_window, tab
from tests.support.service import Service
from tests.support.tfe_api import TFE_TOKEN


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def console(request, tmp_path_factory, tfe, clean_environment):
    """A service and its database."""
    settings = {"tfe_url": tfe.api.origin, "tfe_token": TFE_TOKEN}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
    with Service(tmp_path_factory.mktemp("console"), tfe, **settings) as service:
        engine = open_database(service.settings["database_url"])
        yield service, engine
        engine.dispose()


@pytest.fixture
def site(console, tfe):
    return Site(*console, tfe)


@pytest.fixture(scope="module")
def window(browser, console):
    service, _ = console
    with shared_window(browser, base_url=service.url) as context:
        yield context


@pytest.fixture
def page(window):
    with tab(window) as page:
        yield page
