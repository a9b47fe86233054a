import sys

import pytest

from support.broker import Broker, Subscriber
from support.gpio import FakeBoard
from support.picamera import FakePiCamera
from support.receivers import Http


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker", persistent=True) as running:
        yield running


@pytest.fixture
def heard(broker):
    with Subscriber(broker) as subscriber:
        yield subscriber


@pytest.fixture
def http(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Http() as server:
        yield server


@pytest.fixture
def board(tmp_path, monkeypatch):
    return FakeBoard(tmp_path / "dev").install(monkeypatch.setattr)


@pytest.fixture
def pi_camera(monkeypatch):
    def attach(draw, **options):
        device = FakePiCamera(draw, **options)
        for name, module in device.modules().items():
            monkeypatch.setitem(sys.modules, name, module)
        return device

    return attach
