import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from schemas.policy.reviewers import Staff
from tests.console import browsing
from tests.console.support import ENVIRONMENT, REVIEWERS, StandIn, Visitor
from turngate.reviews.console import sign_in

# So that tests don't sit through each poll, and each new page's guard against double clicks.
QUICK_TIMERS = "{ const wait = setTimeout; window.setTimeout = (then, ms) => wait(then, ms / 5); }"


@pytest.fixture
def reviewers():
    return Staff(reviewers=REVIEWERS).reviewers


@pytest.fixture
def console(reviewers):
    with StandIn().served(sign_in.choose(reviewers, "127.0.0.1", None, ENVIRONMENT)) as served:
        yield served


@pytest.fixture
def desk(console):
    """Signed in as front-desk, who sees every tenant."""
    return Visitor(console.url).sign_in("front-desk")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        stop("No browser for the console's tests: install chromium, and put it on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a URL in a new profile, and signs in. A script's error fails the test."""
    contexts, errors = [], []

    def signed_in(url, name="front-desk", **options):
        contexts.append(context := browser.new_context(**options))
        context.add_init_script(QUICK_TIMERS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        browsing.sign_in(page, name)
        return page

    yield signed_in
    for context in contexts:
        context.close()
    assert not errors
