import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.browsing import SCREENS, logged_in
from support.page import PASSWORD, PageCamera


@pytest.fixture
def camera(tmp_path):
    with PageCamera(tmp_path).running() as camera:
        yield camera


@pytest.fixture
def app(camera):
    return create_app(camera.service, Access(PASSWORD))


@pytest.fixture
def owner(app):
    client = app.test_client()
    client.post("/login", data={"password": PASSWORD})
    page = client.get("/").text
    client.environ_base["HTTP_X_CSRF_TOKEN"] = re.search(r'"csrf-token" content="(.+?)"', page)[1]
    return client


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def screen():
    return "phone"


@pytest.fixture
def look(screen):
    """Set FIGHTCAM_SCREENSHOTS to a folder to keep a picture of each."""

    def look(page, name):
        assert page.evaluate("document.documentElement.scrollWidth") <= SCREENS[screen]["viewport"]["width"]
        for dialog in page.locator("dialog[open]").all():
            assert dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
        if folder := os.environ.get("FIGHTCAM_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{screen}-{name}.png")

    return look


@pytest.fixture
def page(browser, screen, camera):
    with logged_in(browser, screen, camera.url) as page:
        yield page
