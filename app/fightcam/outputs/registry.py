"""Every output, in the order in which they get an alert."""

from fightcam.config.schema import Config
from fightcam.outputs.mqtt import Mqtt
from fightcam.outputs.notifications import Notifications
from fightcam.outputs.output import Output
from fightcam.outputs.relay import Relay

OUTPUTS: tuple[type[Output], ...] = (Relay, Mqtt, Notifications)

NO_OUTPUT = (
    "No alert output is set, so nobody will be told of a fight. Set notify.urls, mqtt.host or gpio.pin."
)


def outputs_set(config: Config) -> list[type[Output]]:
    return [output for output in OUTPUTS if output.target(config)]
