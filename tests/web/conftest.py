import pytest

from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.browsing import logged_in
from support.page import PASSWORD, PageCamera, logged_in_client


@pytest.fixture
def camera(tmp_path):
    with PageCamera(tmp_path).running() as camera:
        yield camera


@pytest.fixture
def app(camera):
    return create_app(camera.service, Access(PASSWORD))


@pytest.fixture
def owner(app):
    return logged_in_client(app)


@pytest.fixture
def page(browser, screen, camera):
    with logged_in(browser, screen, camera.url) as page:
        yield page
