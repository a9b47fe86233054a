"""The queue's rules, against a simulated receiver that changes its mood, in a process that gets killed."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from types import SimpleNamespace

import pytest

from fightcam.outputs.message_queue import MAX_WAITING, REPEAT_AFTER_S, MessageQueue
from fightcam.outputs.messages import Message, read_message
from fightcam.outputs.transports import Failure

ORDERLY = ("well", "slow", "limited", "down")
MOODS = (*ORDERLY, "mute", "erring")
MOOD_S, BUSY_S = 600, 7200


def message(kind, subject, title, **more):
    return Message(kind=kind, subject=subject, camera="door", title=title, body="", payload={}, **more)


class World:
    """A disk, a clock, and a queue with its two senders."""

    def __init__(self):
        self.time = self.clock_error_s = 0.0
        self.disk, self.given_up = {}, {}
        self.restart()

    def monotonic(self):
        return self.time

    def now(self):
        return datetime(2027, 3, 5, tzinfo=UTC) + timedelta(seconds=self.time + self.clock_error_s)

    def restart(self, first=()):
        """`first` are posted before the disk has been read."""
        left, self.sending = dict(self.disk), {}
        self.queue = MessageQueue(
            "key", self, self.save, lambda one, why: self.given_up.update({one.title: why})
        )
        for one in first:
            self.queue.add(one)
        self.queue.restore({file: read_message(file, content) for file, content in left.items()})

    def save(self, file, content):
        self.disk[file] = content
        if content is None:
            del self.disk[file]

    def run(self, until, answer):
        """`answer` takes a message, and gives the seconds until the reply and its failure."""
        while True:
            if (one := self.queue.next()) and one.message.is_urgent not in self.sending:
                seconds, failure = answer(one.message)
                self.sending[one.message.is_urgent] = (self.time + seconds, one, failure)
                continue
            wait_s = self.queue.wait_s()
            ends = [end for end, _, _ in self.sending.values()]
            self.time = min(until, *ends, self.time + wait_s + 1e-6 if wait_s else until)
            for lane, (end, one, failure) in list(self.sending.items()):
                if end <= self.time:
                    del self.sending[lane]
                    self.queue.failed(one, failure) if failure else self.queue.delivered(one)
            if self.time >= until:
                return


class Receiver:
    def __init__(self, world, moods, random):
        self.world, self.random = world, random
        self.moods = [random.choice(moods) for _ in range(BUSY_S // MOOD_S)]
        self.hated, self.arrived, self.unconfirmed = {}, [], Counter()
        self.taken_at, self.asked = -10, (0, 0)

    def mood(self, time):
        return self.moods[int(time // MOOD_S)] if 0 <= time < BUSY_S else "well"

    def __call__(self, message):
        now, mood = self.world.time, self.mood(self.world.time)
        assert not self.asked[0] < now < self.asked[1], "Retry-After was not honoured"
        if mood == "down":
            return self.random.choice((0.01, 10)), Failure("down", "unreachable")
        if mood == "limited" and now - self.taken_at < 3:
            wait_s = self.random.choice((0, 3, 90))
            self.asked = (now + 0.01, now + wait_s)
            return 0.01, Failure("429", "limited", wait_s)
        if mood == "erring" or message.title in self.hated:
            return 0.01, Failure("no", "failed" if mood == "erring" else self.hated[message.title])
        self.arrived.append((message.title, now))
        self.taken_at = now
        if mood == "mute":
            self.unconfirmed[message.title] += 1
            return 30, Failure("mute", "unconfirmed")
        return self.random.uniform(5, 25) if mood == "slow" else 0.01, None


def simulate(seed, moods, hate):
    world, chance = World(), random.Random(seed)
    receiver, posted, kills = Receiver(world, moods, chance), [], Counter()
    for number in range(40):
        world.run(world.time + chance.choice((0.1, 1, 20, 300, 500)), receiver)
        if chance.random() < 0.6:
            new = [message(kind, str(number), f"{kind} {number}") for kind in ("fight_start", "fight_end")]
        else:
            new = [message(chance.choice(("fault", "recovered")), chance.choice("ab"), f"state {number}")]
        posted += [(one, world.time) for one in new]
        receiver.hated |= {
            one.title: chance.choice(("failed", "refused")) for one in new if chance.random() < hate
        }
        if chance.random() < 0.15:
            kills.update(one.message.title for _, one, _ in world.sending.values())
            world.clock_error_s, receiver.asked = chance.choice((0, -86400)), (0, 0)
            world.restart(first=new)
        else:
            for one in new:
                world.queue.add(one)
    return SimpleNamespace(world=world, receiver=receiver, posted=posted, kills=kills)


@pytest.mark.parametrize("seed", range(30))
def test_no_fight_is_lost_and_none_is_repeated_without_bound(seed, monkeypatch):
    monkeypatch.setattr("fightcam.outputs.message_queue._MAX_FAILURES", 200)
    run = simulate(seed, MOODS, hate=0.08)
    world, receiver = run.world, run.receiver
    world.run(30 * 86400, receiver)
    titles = [title for title, _ in receiver.arrived]

    assert world.disk == {} and world.queue.waiting == []
    for one, _ in run.posted:
        copies = titles.count(one.title)
        assert copies <= 1 + min(receiver.unconfirmed[one.title], len(REPEAT_AFTER_S)) + run.kills[one.title]
        if one.is_urgent:
            assert one.title in world.given_up if one.title in receiver.hated else copies
        if one.kind == "fight_end" and copies:
            assert f"fight_start {one.subject}" not in titles[titles.index(one.title) :]
    for subject in "ab":
        states = [one.title for one, _ in run.posted if one.subject == subject]
        heard = [title for title in titles if title in states]
        assert heard == sorted(heard, key=states.index)
        assert not states or states[-1] in receiver.hated or heard[-1] == states[-1]


@pytest.mark.parametrize("seed", range(30))
def test_a_receiver_that_is_well_gets_a_fight_at_once_whatever_it_rejects(seed):
    run = simulate(seed, ("well", "well", "down", "erring"), hate=0.15)
    run.world.run(run.world.time + 100, run.receiver)
    first = dict(reversed(run.receiver.arrived))
    delays = [
        first[one.title] - time
        for one, time in run.posted
        if one.kind == "fight_start"
        and one.title not in run.receiver.hated
        and {run.receiver.mood(time + step) for step in (-100, 0, 5)} == {"well"}
    ]
    assert delays and max(delays) < 1


@pytest.mark.parametrize("seed", range(10))
def test_events_keep_their_order_through_outages_kills_and_a_clock_set_back(seed):
    run = simulate(seed, ORDERLY, hate=0)
    run.world.run(86400, run.receiver)
    first = dict(reversed(run.receiver.arrived))
    times = [first[one.title] for one, _ in run.posted if one.is_urgent]
    assert all(earlier < later for earlier, later in pairwise(times)) and run.world.given_up == {}


def test_a_receiver_that_never_answers_gets_six_copies_even_across_restarts():
    world, times = World(), []
    world.queue.add(message("fight_start", "1", "fight"))
    for _ in range(20):
        world.run(
            world.time + 100, lambda _: times.append(world.time) or (30, Failure("is mute", "unconfirmed"))
        )
        world.restart()
    assert len(times) == 6 and "may have arrived" in world.given_up["fight"]


def test_a_full_queue_gives_up_the_oldest_but_keeps_the_state():
    world = World()
    world.queue.add(message("fault", "health", "blind"))
    for number in range(MAX_WAITING + 1):
        world.queue.add(message("fight_start", str(number), f"fight {number}"))
    assert list(world.given_up) == ["fight 0"] and len(world.disk) == MAX_WAITING + 1


@pytest.mark.parametrize(("clock_error_s", "sent_at"), [(0, 60), (-86400, 80), (86400, 20)])
def test_an_escalation_keeps_its_time_across_a_restart_as_far_as_the_clock_allows(clock_error_s, sent_at):
    world, times = World(), []
    world.queue.add(message("unanswered", "1", "fight", delay_s=60, due=world.now() + timedelta(seconds=60)))
    world.time, world.clock_error_s = 20, clock_error_s
    world.restart()
    world.run(1000, lambda _: times.append(world.time) or (0.01, None))
    assert times == [pytest.approx(sent_at, abs=0.01)]
