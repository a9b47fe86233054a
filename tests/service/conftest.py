import pytest

from support.broker import Broker, Subscriber
from support.gpio import FakeBoard


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker", persistent=True) as running:
        yield running


@pytest.fixture
def heard(broker):
    with Subscriber(broker) as subscriber:
        yield subscriber


@pytest.fixture
def board(tmp_path, monkeypatch):
    return FakeBoard(tmp_path / "dev").install(monkeypatch.setattr)
