"""Headless Chromium that talks to nothing but the page it is given."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAPTOP = {"width": 1280, "height": 760}
PHONE = {"width": 375, "height": 740}

expect.set_options(timeout=40_000)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of policy, or a request to another machine."""
    page, problems = browser.new_page(timezone_id="UTC", locale="en-GB"), []
    page.on("pageerror", problems.append)
    page.on("console", lambda line: "Security Policy" in line.text and problems.append(line.text))
    page.on(
        "request",
        lambda r: r.url.startswith(("http://127.0.0.1:", "data:")) or problems.append(r.url),
    )
    yield page
    page.close()
    assert not problems
