"""MQTT discovery: how a station appears in Home Assistant without any set-up."""

import hashlib
import re
from typing import Any

from .. import __version__
from .announcer import STATUS_EVERY_S

# The drone that matters most, if any is broadcasting. An entity with a latitude is on the map.
_FIRST_DRONE = """{% set drones = value_json.drones | sort(attribute='friendly,distant') -%}
{% set seen = drones[0].sighting if drones else {} %}"""
_IDENTITY = """{% for drone in drones %}
{{- drone.sighting.model or drone.sighting.maker or 'Drone' }}
{{- ' ' ~ drone.sighting.serial if drone.sighting.serial }}{{ ' (friendly)' if drone.friendly }}
{{- '; ' if not loop.last }}{% else %}none{% endfor %}"""
_DRONE_ATTRIBUTES = """{{ dict(
    {'latitude': seen.latitude_deg, 'longitude': seen.longitude_deg}
        if seen.latitude_deg is number else {},
    serials=drones | map(attribute='sighting.serial') | select | list,
    friendly=drones[0].friendly if drones else none,
    distance_m=drones[0].distance_m if drones else none,
    height_m=seen.get('height_m')) | tojson }}"""
_PILOT_ATTRIBUTES = """{{ ({'latitude': seen.operator_latitude_deg,
    'longitude': seen.operator_longitude_deg} if seen.operator_latitude_deg is number else {})
    | tojson }}"""
_LONGEST_STATE = 255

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
    ("binary_sensor", "possible"): {
        "name": "Possible drone",
        "value_template": "{{ 'ON' if value_json.possible else 'OFF' }}",
    },
    ("sensor", "identity"): {
        "name": "Identity",
        "value_template": f"{_FIRST_DRONE}{{% filter truncate({_LONGEST_STATE}, true, leeway=0) %}}"
        f"{_IDENTITY}{{% endfilter %}}",
        "json_attributes_template": _FIRST_DRONE + _DRONE_ATTRIBUTES,
    },
    ("sensor", "pilot"): {
        "name": "Pilot",
        "value_template": _FIRST_DRONE
        + "{{ 'none' if seen.operator_latitude_deg is not number else "
        "'take-off point' if seen.operator_source == 'take-off' else 'located' }}",
        "json_attributes_template": _FIRST_DRONE + _PILOT_ATTRIBUTES,
    },
}


def discovery_configs(station: str, prefix: str) -> dict[str, dict[str, Any]]:
    """By topic. `prefix` is the station's own topic."""
    # The digest keeps apart names that differ only in characters that an id cannot hold.
    digest = hashlib.sha256(station.encode()).hexdigest()[:6]
    node = f"drodetect_{re.sub(r'[^A-Za-z0-9_-]', '_', station)}_{digest}"
    status = f"{prefix}/status"
    device = {"identifiers": [node], "name": station, "model": "drodetect"}
    return {
        f"homeassistant/{component}/{node}/{entity}/config": {
            **fields,
            **({"json_attributes_topic": status} if "json_attributes_template" in fields else {}),
            "unique_id": f"{node}_{entity}",
            "device": device | {"sw_version": __version__},
            "state_topic": status,
            "availability_topic": f"{prefix}/availability",
            "expire_after": round(6 * STATUS_EVERY_S),
        }
        for (component, entity), fields in _ENTITIES.items()
    }
