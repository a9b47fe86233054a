"""The one interface of all outputs, and what they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple, Protocol, TypeVar, cast

from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.events import Alert
from fightcam.evidence.archive import Archive
from fightcam.evidence.journal import Journal
from fightcam.health import Finding, Health


class Shared(Protocol):
    """A part that serves all cameras."""

    def start(self) -> None: ...
    def configure(self, config: Config) -> None: ...
    def report_health(self) -> None: ...
    def close(self) -> None: ...


S = TypeVar("S", bound=Shared)


class Device:
    """The settings, health, clock and storage of the whole process. For the supervisor's thread."""

    def __init__(self, config: Config, health: Health, clock: Clock) -> None:
        self.config, self.health, self.clock = config, health, clock
        self.journal = Journal(config, health, clock)
        self.archive = Archive(config, health, clock, self.journal)
        self._parts: dict[object, Shared] = {Journal: self.journal, Archive: self.archive}
        self._started = False

    def shared(self, kind: Callable[["Device"], S]) -> S:
        """The device's one instance of a shared part, made and started when first asked for."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
            if self._started:
                self._parts[kind].start()
        return cast(S, self._parts[kind])

    def start(self) -> None:
        self._started = True
        for part in self._parts.values():
            part.start()

    def configure(self, config: Config) -> None:
        self.config = config
        for part in self._parts.values():
            part.configure(config)

    def report_health(self) -> None:
        for part in list(self._parts.values()):
            part.report_health()

    def close(self) -> None:
        """Closes all parts. The journal goes last, as the others may still hand it work."""
        for part in reversed(self._parts.values()):
            part.close()


class OutputContext(NamedTuple):
    config: Config
    """The settings of the output's camera."""

    health: Health
    device: Device
    on_command: Callable[[str, str], None]


class Output(ABC):
    """One camera's way to one kind of receiver. No method but `stop` waits.

    To add one, subclass this and name it in `OUTPUTS`. The test alarm, `doctor` and status.txt follow.
    """

    key: ClassVar[str]
    """The output's section of the YAML file, and its code in health."""

    title: ClassVar[str]
    check_name: ClassVar[str]
    remedy: ClassVar[str]
    """What doctor advises when the output's check fails."""

    @abstractmethod
    def __init__(self, context: OutputContext) -> None: ...

    @staticmethod
    @abstractmethod
    def target(config: Config) -> str | None:
        """Where alerts go, in words that hold no secret. None if it is not set."""

    @classmethod
    @abstractmethod
    def confirmation(cls, config: Config) -> str:
        """What a test alarm that met no problem has done."""

    @classmethod
    @abstractmethod
    def check(cls, config: Config, in_use: bool) -> Finding:
        """Tries the output without an alert, unless a running camera holds it. May raise FightcamError."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def configure(self, config: Config) -> None: ...

    @abstractmethod
    def send(self, alert: Alert) -> None: ...

    @abstractmethod
    def stop(self, removed: bool) -> None:
        """Stops the output. `removed` says that its camera is not coming back."""

    @property
    def waiting(self) -> int:
        """The number of messages that are yet to be confirmed."""
        return 0

    @property
    def connected(self) -> bool | None:
        """Whether the output is connected; None if it keeps no connection."""
        return None

    def silence(self) -> None:  # noqa: B027
        """Switches off whatever makes a noise."""

    def set_state(self, state: Mapping[str, str]) -> None:  # noqa: B027
        """Passes on the camera's states that have changed, by name."""

    def report_health(self) -> None:  # noqa: B027
        """Reports if the output's own thread, where it has one, hangs."""
