"""From sightings to tracks and alarms, and what a friendly drone does and does not account for."""

import json

import pytest
from gnuradio.drodetect.decision.drones import DroneRule
from gnuradio.drodetect.decision.fusion import Fusion
from gnuradio.drodetect.place import Place, Plane
from gnuradio.drodetect.records import ChainState, Event, SeenLink, Sighting, Status, to_json
from support_outputs import window

OURS, OTHER = "1581F6N8A00000000001", "1581F6N8A00000000002"
GATE = Place(47.0, 8.0, heading_deg=90.0)  # So azimuth 90 is north, and 0 is east.
FRIENDLY = {"friendly": [OURS.lower()]}


def seen(time_s, serial=OURS, north_m=100.0, **fields):
    position = Plane(47.0, 8.0).degrees(0.0, north_m)
    fields = {"protocol": "remote-id", "maker": "DJI", "airborne": True, "sender": serial} | fields
    return Sighting(
        "rf", time_s, serial=serial, latitude_deg=position[0], longitude_deg=position[1], **fields
    )


def link(family="ocusync-video", mhz=2440.0):
    return SeenLink(family, mhz * 1e6, 0.0, 9e6, -30.0, 7.0)


def flight(sightings, azimuth_deg=None, links=(), seconds=30, **rule):
    """The records of a replay. `sightings` gives each second's; an azimuth means loud sound."""
    fusion = Fusion(drone_rule=DroneRule(place=GATE, **rule))
    given = [ChainState("audio", True), ChainState("rf", True)]
    for second in range(1, seconds + 1):
        given += sightings(second - 0.5)
        given.append(window(second, 7 if links else -6, "rf", links=links))
        bearing = {"azimuth_deg": azimuth_deg, "azimuth_confidence": 1.0}
        given.append(window(second, -9) if azimuth_deg is None else window(second, 9, **bearing))
    return [out for record in given for out in fusion.push(record)] + fusion.finish()


def events(records):
    return [r for r in records if isinstance(r, Event) and r.end_s is not None]


def shown(records):
    return [r for r in records if isinstance(r, Status) and r.drones][-1].drones


def test_one_sighting_in_the_air_alarms_at_once_even_live():
    (event,) = events(flight(lambda t: [seen(t)] * (t == 4.5)))
    assert (event.alarm_s, event.end_s, event.serials) == (4.5, 4.5, (OURS,))
    sighting, alarm, status = Fusion(patience_s=3).push(seen(1.0))
    assert (sighting.track, alarm.serials, status.state) == (1, (OURS,), "drone")


def test_two_drones_are_two_tracks_of_one_event():
    (event,) = events(flight(lambda t: [seen(t), seen(t, OTHER, 110)]))
    assert event.serials == (OURS, OTHER) and [d.track for d in event.drones] == [1, 2]
    assert [d.distance_m for d in event.drones] == [100, 110]


def test_one_drone_is_one_track_however_it_is_heard():
    def heard(t):
        return [
            seen(t, OURS if t > 2 else None, sender="a" if t < 9 else "b"),
            *[seen(t, "6N8BH3900201N1", 105, protocol="dji-droneid", sender=None)] * (t > 4),
            Sighting("rf", t, "dji-droneid", maker="DJI", encrypted=True),
        ]

    assert len(shown(flight(heard))) == 1
    assert events(flight(heard, **FRIENDLY)) == []


@pytest.mark.parametrize(
    ("fields", "rule"),
    [({}, FRIENDLY), ({"north_m": 900}, {"max_distance_m": 500}), ({"airborne": False}, {})],
)
def test_a_harmless_drone_is_shown_and_does_not_alarm(fields, rule):
    records = flight(lambda t: [seen(t, **fields)], **rule)
    assert events(records) == [] and shown(records)[0].sighting.serial == OURS


def test_a_broadcast_without_a_position_leaves_a_distant_drone_where_it_was():
    def heard(t):
        return [seen(t, north_m=900) if t % 8 < 1 else Sighting("rf", t, "remote-id", OURS)]

    records = flight(heard, max_distance_m=500)
    assert events(records) == [] and shown(records)[0].distance_m == 900
    assert sum(isinstance(r, Sighting) and r.latitude_deg is not None for r in records) == 4


def test_a_drone_that_never_gives_its_serial_number_alarms_after_a_wait():
    assert len(events(flight(lambda t: [seen(t, None, sender="a")], **FRIENDLY))) == 1
    brief = flight(lambda t: [seen(t, None, sender="a")], seconds=1, **FRIENDLY)
    assert len(events(brief)) == 1


@pytest.mark.parametrize(
    ("signs", "fields", "alarms"),
    [
        ({"azimuth_deg": 80.0, "links": (link(), link("ocusync-control"))}, {}, False),
        ({"azimuth_deg": 0.0}, {}, True),
        ({"azimuth_deg": 90.0}, {"north_m": 900}, True),
        ({"azimuth_deg": 90.0}, {"airborne": False}, True),
        ({"links": (link(), link("analog-video", 5800))}, {}, True),
        ({"links": (link(), link(mhz=5780))}, {}, True),
        ({"links": (link(),)}, {"maker": None}, True),
    ],
    ids=["its own", "bearing", "too far", "landed", "analog", "second video", "not its maker's"],
)
def test_a_friendly_drone_hides_no_other(signs, fields, alarms):
    assert bool(events(flight(lambda t: [seen(t, **fields)], **signs, **FRIENDLY))) == alarms


def test_a_friendly_drones_link_waits_for_its_broadcast_but_not_for_ever():
    assert events(flight(lambda t: [seen(t)] * (t > 7), links=(link(),), **FRIENDLY)) == []
    (event,) = events(flight(lambda t: [], links=(link(),), **FRIENDLY))
    assert event.alarm_s == 10


def test_a_second_drone_with_the_friendly_serial_number_alarms():
    (event,) = events(flight(lambda t: [seen(t), seen(t, north_m=-600, sender="b")], **FRIENDLY))
    assert [drone.distance_m for drone in event.drones] == [600]


@pytest.mark.parametrize(
    ("signs", "witnesses"),
    [
        ({}, ()),
        ({"azimuth_deg": 0.0, "links": (link("frsky"), link("dji-droneid"))}, ()),
        ({"azimuth_deg": 100.0, "links": (link(),)}, ("audio", "rf")),
    ],
)
def test_a_claim_is_borne_out_only_by_signs_that_agree(signs, witnesses):
    (event,) = events(flight(lambda t: [seen(t)], **signs))
    assert event.drones[0].borne_out_by == witnesses


def test_pilots_can_be_left_out_of_everything():
    def records(**rule):
        heard = flight(lambda t: [seen(t, operator_latitude_deg=46.123)], seconds=3, **rule)
        return json.dumps([to_json(record) for record in heard])

    assert "46.123" in records() and "46.123" not in records(pilots=False)


def test_a_flood_of_senders_leaves_every_record_small():
    records = flight(lambda t: [seen(t, f"X{t}-{n}") for n in range(150)], seconds=5)
    assert len(events(records)) == 1
    assert max(len(json.dumps(to_json(record))) for record in records) < 50_000
