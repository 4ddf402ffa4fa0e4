"""Steps in a real browser."""

from playwright.sync_api import expect

from tests.console.support import TOKENS

PHONE_SIZE = {"viewport": {"width": 390, "height": 740}, "is_mobile": True, "has_touch": True}
NO_SCRIPT = {"java_script_enabled": False}

expect.set_options(timeout=30_000)


def sign_in(page, name="front-desk"):
    page.get_by_label("Your token").fill(TOKENS[name])
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()


def settled(page):
    page.wait_for_load_state()
    expect(page.locator(".decide:not([aria-busy])")).to_be_visible()


def press(page, button):
    """A button that decides."""
    settled(page)
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()


def unfold(page, label):
    page.locator("summary", has_text=label).click()


def shows(page, *phrases):
    for phrase in phrases:
        expect(page.locator("body")).to_contain_text(phrase, use_inner_text=True)
