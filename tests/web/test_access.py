from types import SimpleNamespace

import pytest

from fightcam.web.access import (
    FAILURE_WINDOW_S,
    FAILURES_IN_ALL,
    FAILURES_PER_ADDRESS,
    SESSION_S,
    Access,
    TooManyAttemptsError,
)
from support.page import PASSWORD


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def access(clock):
    return Access("señal", lambda: clock.now)


def test_wrong_passwords_lock_one_address_for_a_while(access, clock):
    for _ in range(FAILURES_PER_ADDRESS):
        assert not access.check_password("senal", "phone")
    with pytest.raises(TooManyAttemptsError, match="5 min"):
        access.check_password("señal", "phone")
    assert access.check_password("señal", "laptop")
    clock.now += FAILURE_WINDOW_S
    assert access.check_password("señal", "phone")


def test_many_addresses_share_one_limit_that_spares_open_sessions(access):
    session = access.open_session("owner")
    for address in range(FAILURES_IN_ALL):
        assert not access.check_password("", str(address))
    with pytest.raises(TooManyAttemptsError):
        access.check_password("señal", "laptop")
    assert access.find_session(session.token) == session


def test_a_session_ends_on_logout_or_with_age(access, clock):
    first, second = access.open_session("owner"), access.open_session("owner")
    access.close_session(first)
    assert [access.find_session(session.token) for session in (first, second)] == [None, second]
    clock.now += SESSION_S
    assert access.find_session(second.token) is None


def test_a_script_reads_events_with_the_token_of_the_metrics_and_changes_nothing(app, camera):
    event, client = camera.fight(), app.test_client()
    token = {"Authorization": f"Bearer {PASSWORD}".encode().decode("latin-1")}
    assert [one["id"] for one in client.get("/api/events", headers=token).json["events"]] == [event.id]
    assert client.get(f"/api/events/{event.id}/snapshot", headers=token).mimetype == "image/jpeg"
    refused = [
        client.get("/api/events"),
        client.get("/api/events", headers={"Authorization": "Bearer wrong"}),
        client.get("/api/picture", headers=token),
        client.delete(f"/api/events/{event.id}", headers=token),
        client.post(f"/api/events/{event.id}/acknowledge", headers=token),
    ]
    assert [reply.status_code for reply in refused] == [401] * 5
