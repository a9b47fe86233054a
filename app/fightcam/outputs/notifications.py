"""One camera's messages: to people through Apprise, to the webhook, and as requests."""

from fightcam.config.schema import Config
from fightcam.events import Alert
from fightcam.health import Finding
from fightcam.outputs.notifier import Notifier
from fightcam.outputs.output import Output, OutputContext
from fightcam.outputs.routes import names_of


class Notifications(Output):
    key, title, check_name = "notify", "Notify", "notify"
    remedy = "Check the network and each address in the notify section, then run test-alarm."

    def __init__(self, context: OutputContext) -> None:
        self._config = context.config
        self._pictures = context.device.journal.pictures
        self._notifier = context.device.shared(Notifier)

    @staticmethod
    def target(config: Config) -> str | None:
        return ", ".join(names_of(config.notify)) or None

    @classmethod
    def confirmation(cls, config: Config) -> str:
        tested = [
            one for one in config.notify.requests if {"fight_start", "fight_end", "unanswered"} & {*one.when}
        ]
        names = names_of(config.notify.model_copy(update={"requests": tested}))
        return f"the message was taken by {', '.join(names)}" if names else "no request is for fights"

    @classmethod
    def check(cls, config: Config, in_use: bool) -> Finding:
        return Finding("ok", f"Messages go to {cls.target(config)}. Only test-alarm shows that they arrive.")

    @property
    def waiting(self) -> int:
        return self._notifier.waiting(self._config.name)

    def start(self) -> None:
        """The notifier runs by itself."""

    def configure(self, config: Config) -> None:
        self._config = config

    def send(self, alert: Alert) -> None:
        notify = self._config.notify
        if has_picture := bool(
            alert.frame and notify.send_snapshots and (notify.urls or notify.escalate.urls)
        ):
            self._pictures.hold(alert, self._config)
        self._notifier.post_event(alert.event, self._config, has_picture)

    def stop(self, removed: bool) -> None:
        """What waits is still sent."""
