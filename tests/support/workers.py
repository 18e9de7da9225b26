"""A pytest plugin that shares the tests among the workers of `-n auto --dist loadgroup`."""

import gc
import os

import pytest

MAX_WORKERS = 8
# The tests of a file go to one worker. So do those under each of these paths, which share something slow to start.
TOGETHER = (
    "tests/rules/",
    "tests/service/access/",
    "tests/service/console/",
    "tests/service/pages/",
    "tests/service/pipelines/",
    "tests/service/replay/",
    "tests/service/sign_in/",
)
# These start first, so that no worker is left alone with one at the end.
SLOWEST = (
    "tests/preflight/",
    "tests/service/policies/",
    "tests/service/test_faults.py",
    "tests/service/replay/",
    "tests/service/access/",
    "tests/service/pages/",
    "tests/service/pipelines/",
    "tests/rules/",
    "tests/service/ledger/",
    "tests/service/console/",
    "tests/providers/",
    "tests/helm/",
    "tests/redaction/",
    "tests/tools/authoring/",
    "tests/service/",
    "tests/test_",
)


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers():
    """Two for each core, because the service's tests wait for much of the time."""
    return min(2 * len(os.sched_getaffinity(0)), MAX_WORKERS)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    if not hasattr(config, "workerinput"):
        return (yield)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group(item.nodeid)))
    result = yield
    items.sort(key=lambda item: _rank(item.nodeid))
    return result


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Modules and tests live to the end, so searching them for garbage only costs time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()
        gc.set_threshold(20_000)  # plans are many small containers, and have no cycles


def _group(test):
    return next((path for path in TOGETHER if test.startswith(path)), test.partition("::")[0])


def _rank(test):
    return next((rank for rank, path in enumerate(SLOWEST) if test.startswith(path)), len(SLOWEST))
