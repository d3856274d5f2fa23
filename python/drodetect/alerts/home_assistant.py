"""MQTT discovery: how a station appears in Home Assistant without any set-up."""

import hashlib
import re
from typing import Any

from .. import __version__
from .announcer import STATUS_EVERY_S

# "None" makes an entity unknown: a deaf station must not read as safe.
_ENTITIES = {
    ("binary_sensor", "drone"): {
        "name": "Drone",
        "device_class": "safety",
        "value_template": "{{ 'ON' if value_json.state == 'drone' else "
        "'None' if value_json.state in ('deaf', 'starting') else 'OFF' }}",
    },
    ("binary_sensor", "sensor_down"): {
        "name": "Sensor down",
        "device_class": "problem",
        "value_template": "{{ 'ON' if value_json.state == 'deaf' or 'down' in "
        "value_json.sensors.values() | map(attribute='state') | list else 'OFF' }}",
    },
    ("sensor", "state"): {"name": "State", "value_template": "{{ value_json.state }}"},
}


def discovery_configs(station: str, prefix: str) -> dict[str, dict[str, Any]]:
    """By topic. `prefix` is the station's own topic."""
    # The digest keeps apart names that differ only in characters that an id cannot hold.
    digest = hashlib.sha256(station.encode()).hexdigest()[:6]
    node = f"drodetect_{re.sub(r'[^A-Za-z0-9_-]', '_', station)}_{digest}"
    device = {"identifiers": [node], "name": station, "model": "drodetect"}
    return {
        f"homeassistant/{component}/{node}/{entity}/config": {
            **fields,
            "unique_id": f"{node}_{entity}",
            "device": device | {"sw_version": __version__},
            "state_topic": f"{prefix}/status",
            "availability_topic": f"{prefix}/availability",
            "expire_after": round(6 * STATUS_EVERY_S),
        }
        for (component, entity), fields in _ENTITIES.items()
    }
