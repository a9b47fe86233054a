import re

import pytest

from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.browsing import logged_in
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


@pytest.fixture
def page(browser, screen, camera):
    with logged_in(browser, screen, camera.url) as page:
        yield page
