"""Headless Chromium, and the pages on loopback."""

import shutil
from contextlib import contextmanager
from threading import Thread

from flask import Flask
from playwright.sync_api import sync_playwright
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import make_server

from policysvc.service.web.manual import rule_page
from policysvc.service.web.pages.report import report_page
from tests.service.pages.samples import RUN

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
# The headless shell is the same engine without the browser's own interface, and opens a tab in half the time.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
OPTIONS = ["--disable-gpu", "--disable-software-rasterizer", "--disable-quic"]


@contextmanager
def chromium():
    # With none on PATH, Playwright starts its own, or fails and says how to install it.
    path = next(filter(None, map(shutil.which, PROGRAMS)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OPTIONS)


@contextmanager
def shared_window(browser, **options):
    """A new window costs more than most tests, so each test gets a tab of this one."""
    with browser.new_context(**options) as context:
        context.new_page()  # the window closes with its last tab
        yield context


@contextmanager
def tab(window):
    with window.new_page() as page:
        yield page
    window.clear_cookies()


@contextmanager
def served(report, overview, run=RUN):
    """The base URL of one run's pages. It has a path prefix, as behind a proxy."""
    app = Flask(__name__)
    app.add_url_rule("/reports/<_>", "report", lambda _: report_page(report, overview, run))
    app.add_url_rule("/docs/rules/<rule>.md", "rule", rule_page)
    server = make_server("127.0.0.1", 0, DispatcherMiddleware(NotFound(), {"/prefix": app}), threaded=True)
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}/prefix"
    finally:
        server.shutdown()
