"""A bare Home Assistant with its MQTT integration, run by Home Assistant's own interpreter.

    python hass.py FOLDER BROKER_PORT HTTP_PORT

It loads FOLDER/automation-*.yaml, and answers each JSON line on standard input (a service call, or null)
with one line that holds every state and notification.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components.network import util as network
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml


async def main(folder, broker_port, http_port):
    logging.basicConfig(level=logging.WARNING)
    network.async_get_source_ip = lambda target: "127.0.0.1"  # it would look for a route to the internet
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    config = {
        "http": {"server_host": "127.0.0.1", "server_port": int(http_port)},
        "automation": [load_yaml(path) for path in Path(folder).glob("automation-*.yaml")],
    }
    Path(folder, "configuration.yaml").write_text("{}")
    notifications = []
    hass.services.async_register(
        "notify", "mobile_app_your_phone", lambda call: notifications.append(call.data)
    )
    for name in ("homeassistant", "http", "automation"):
        assert await async_setup_component(hass, name, config), name
    await hass.async_start()
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="broker",
        data={"broker": "127.0.0.1", "port": int(broker_port)},
        options={},
        source="user",
        version=1,
        minor_version=2,
        unique_id=None,
        discovery_keys={},
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    assert entry.state is config_entries.ConfigEntryState.LOADED
    while line := await asyncio.to_thread(sys.stdin.readline):
        if call := json.loads(line):
            await hass.services.async_call(*call, blocking=True)
        states = {
            state.entity_id: {**state.attributes, "state": state.state} for state in hass.states.async_all()
        }
        print(json.dumps({"notifications": notifications, **states}, default=str), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
