"""The looks that running cameras have asked for, and whose turn it is."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from fightcam.detection.verifier.candidates import Look, more_suspicious
from fightcam.detection.verifier.client import Answer, Embed

_GAIN_PER_TURN = 0.5  # in motion margin, for a camera that was passed over: a busy one cannot starve it


@dataclass(eq=False, slots=True, weakref_slot=True)
class LiveClient:
    """The VerifierClient of one camera. No method waits for a look."""

    queue: "LookQueue"
    priority_penalty: float = 0.0
    """The client's looks take their turn as if their motion margin were this much lower."""

    waiting: Look | None = None
    current: Look | None = None
    answers: deque[Answer] = field(default_factory=deque)
    passed_over: int = 0
    wanted: bool = True

    @property
    def is_available(self) -> bool:
        return self.wanted and self.queue.is_served()

    @property
    def busy(self) -> bool:
        with self.queue.lock:
            return bool(self.waiting or self.current or self.answers)

    def want(self, wanted: bool) -> None:
        """Turns the client on or off. It is off for a camera that runs without the verifier."""
        self.wanted = wanted
        if not wanted:
            self.clear()

    def ask(self, look: Look) -> None:
        with self.queue.lock:
            self.waiting = more_suspicious(self.waiting, look)
        self.queue.on_ask()

    def answer(self, now_s: float) -> Answer | None:
        with self.queue.lock:
            return self.answers.popleft() if self.answers else None

    def clear(self) -> None:
        with self.queue.lock:
            self.waiting = self.current = None
            self.answers.clear()


@dataclass(slots=True)
class LookQueue:
    is_served: Callable[[], bool]
    on_ask: Callable[[], object]
    look_s: float | None = None
    """How long the latest look took."""

    clients: WeakKeyDictionary[LiveClient, None] = field(default_factory=WeakKeyDictionary)
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Guards the fields of all clients: the cameras' loops and the verifier's thread both write them."""

    def client(self, priority_penalty: float = 0.0) -> LiveClient:
        with self.lock:
            client = LiveClient(self, priority_penalty)
            self.clients[client] = None
            return client

    def clear(self) -> None:
        with self.lock:
            for client in self.clients:
                client.clear()

    def serve(self, embed: Embed) -> bool:
        """Answers the most suspicious look that waits. False if none does."""
        with self.lock:
            looks = {client: client.waiting for client in self.clients if client.waiting}
            if not looks:
                return False
            client = max(
                looks,
                key=lambda one: (
                    looks[one].candidate.motion_margin
                    + _GAIN_PER_TURN * one.passed_over
                    - one.priority_penalty
                ),
            )
            for other in looks:
                other.passed_over = 0 if other is client else other.passed_over + 1
            look = client.current = looks[client]
            client.waiting = None
        embedding = None
        try:
            embedding = embed(look)
        finally:
            with self.lock:
                if client.current is not None and embedding is not None:  # else it was cleared meanwhile
                    client.answers.append(Answer(look, embedding))
                client.current = None
        return True
