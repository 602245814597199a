"""What the browser tests share: one browser and one service per module, wiped between tests."""

import pytest

pytest.importorskip("playwright", reason="Playwright is not installed")

from chromium import PATH, chromium
from playwright.sync_api import expect
from storefront import *  # noqa: F403 (its fixtures)

MARKS = [pytest.mark.skipif(PATH is None, reason="Chromium is not on PATH"), pytest.mark.no_replay]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It fails the test on any script error, breach of the policy, or request to another host."""
    page, faults = browser.new_page(viewport={"width": 1000, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda m: "Failed to load resource" in m.text or faults.append(m.text))
    page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
    yield page
    page.close()
    assert not faults


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(within, name):
    button(within, name).click()


def sign_in(page, front, key, place="runs"):
    page.goto(f"{front.url}/console/#/{place}")
    page.get_by_label("API key").fill(key)
    press(page, "Sign in")
    return page.locator("main")


def sign_out(page):
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_visible()


def visit(page, place):
    """Returns once the new page is shown."""
    page.wait_for_selector("main[aria-busy=false]")
    page.evaluate("document.querySelector('.page').remove()")
    page.evaluate("place => { location.hash = `#/${place}` }", place)
    page.wait_for_selector(".page")


def press_and_lose_the_response(page, name, url):
    """The service gets the request and acts on it, and the page never hears."""

    def drop(route):
        route.fetch()
        route.abort()

    page.route(url, drop, times=1)
    dialog = page.get_by_role("dialog")
    press(dialog if dialog.count() else page, name)
    expect(page.get_by_text("This may have run")).to_be_visible()
