"""The discovery message that makes the camera a device in Home Assistant."""

from importlib.metadata import version
from typing import Any

from fightcam.config.schema import Config
from fightcam.config.sections.arming import MAX_SNOOZE_MIN

# Home Assistant ignores an empty result, so a late event sounds no siren. `last_fight` tells of it.
_UNLESS_DELAYED = "{% if not value_json.delayed %}{{ value }}{% endif %}"


def base_topic(config: Config) -> str:
    return f"fightcam/{config.name}"


def discovery_topic(config: Config) -> str:
    return f"{config.mqtt.discovery_prefix}/device/fightcam_{config.name}/config"


def discovery_message(config: Config) -> dict[str, Any]:
    base, device = base_topic(config), f"fightcam_{config.name}"
    commands, snapshots = config.mqtt.allow_commands, config.mqtt.send_snapshots
    components: dict[str, dict[str, Any]] = {}

    def add(key: str, platform: str, name: str, wanted: bool = True, **settings: Any) -> None:
        components[key] = {"platform": platform}  # alone, this removes the entity if it was there before
        if wanted:
            # Left to itself, Home Assistant may put the area into the id, and automations would not find it.
            entity_id = f"{platform}.{config.name}_{name}".lower().replace("-", "_").replace(" ", "_")
            ids = {"unique_id": f"{device}_{key}", "default_entity_id": entity_id}
            components[key] |= {**ids, "name": name, **settings}

    add("fight", "binary_sensor", "Fight", state_topic=f"{base}/fight", device_class="safety")
    add(
        "event",
        "event",
        "Event",
        state_topic=f"{base}/event",
        event_types=["fight_start", "fight_end", "pre_fight"],
        value_template=_UNLESS_DELAYED,
    )
    add(
        "last_fight",
        "sensor",
        "Last fight",
        state_topic=f"{base}/last_fight",
        value_template="{{ value_json.id }}",
        json_attributes_topic=f"{base}/last_fight",
    )
    add("snapshot", "image", "Snapshot", snapshots, image_topic=f"{base}/snapshot", content_type="image/jpeg")
    armed = {"state_topic": f"{base}/armed", "icon": "mdi:shield"}
    add("armed", "switch", "Armed", commands, command_topic=f"{base}/armed/set", **armed)
    add("armed_state", "binary_sensor", "Armed", not commands, **armed)
    add(
        "acknowledge",
        "button",
        "Acknowledge",
        "acknowledge" in config.mqtt.commands,
        command_topic=f"{base}/acknowledge/set",
        icon="mdi:check",
    )
    add("acknowledged", "binary_sensor", "Acknowledged", state_topic=f"{base}/acknowledged")
    snooze = {
        "state_topic": f"{base}/snooze",
        "command_topic": f"{base}/snooze/set",
        "icon": "mdi:bell-sleep",
    }
    add(
        "snooze",
        "number",
        "Snooze",
        commands,
        min=0,
        max=MAX_SNOOZE_MIN,
        mode="box",
        unit_of_measurement="min",
        **snooze,
    )
    add(
        "threshold",
        "number",
        "Threshold",
        commands,
        state_topic=f"{base}/threshold",
        command_topic=f"{base}/threshold/set",
        min=0.001,
        max=1,
        step=0.001,
        mode="box",
        entity_category="config",
    )
    add(
        "threshold_state",
        "sensor",
        "Threshold",
        not commands,
        state_topic=f"{base}/threshold",
        entity_category="diagnostic",
    )
    add(
        "health",
        "binary_sensor",
        "Health",
        state_topic=f"{base}/health",
        device_class="problem",
        value_template="{{ 'OFF' if value_json.status == 'ok' else 'ON' }}",
        json_attributes_topic=f"{base}/health",
        entity_category="diagnostic",
    )
    software = {"sw_version": version("fightcam")}
    return {
        "device": {"identifiers": [device], "name": config.name, "model": "fightcam", **software},
        "origin": {"name": "fightcam", **software},
        "availability_topic": f"{base}/available",
        "qos": 1,
        "components": components,
    }
