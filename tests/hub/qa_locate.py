"""Where bearings cross."""

import math

import numpy as np
import pytest
from gnuradio.drodetect.hub.locate import can_meet, cross
from gnuradio.drodetect.place import Plane
from hypothesis import given
from hypothesis import strategies as st

TRIANGLE_M = np.array([(-100.0, -50.0), (100.0, -50.0), (0.0, 120.0)])


def bearings_deg(stations_m, target_m):
    return np.degrees(np.arctan2(*(target_m - stations_m).T))


def test_the_plane_has_the_lengths_of_wgs_84():
    assert Plane(45, 0).metres(45.01, 0.01) == pytest.approx((788.47, 1111.32), abs=0.02)
    assert Plane(0, 179.999).metres(0, -179.999) == pytest.approx((222.64, 0), abs=0.01)


@given(st.floats(-80, 80), st.floats(-30, 100))
def test_true_bearings_cross_at_the_drone(east_m, north_m):
    fix = cross(TRIANGLE_M, bearings_deg(TRIANGLE_M, np.array([east_m, north_m])), [4] * 3)
    assert (fix.east_m, fix.north_m) == pytest.approx((east_m, north_m), abs=1e-6)


def test_the_ellipse_holds_the_drone_95_times_in_100():
    rng, inside = np.random.default_rng(1), []
    for target_m in rng.uniform(-120, 120, (400, 2)):
        noisy_deg = bearings_deg(TRIANGLE_M, target_m) + rng.normal(0, 4, 3)
        if fix := cross(TRIANGLE_M, noisy_deg, [4] * 3):
            east_m, north_m = target_m - (fix.east_m, fix.north_m)
            turned = complex(north_m, east_m) * np.exp(-1j * math.radians(fix.major_bearing_deg))
            inside.append(math.hypot(turned.real / fix.major_m, turned.imag / fix.minor_m) <= 1)
    assert len(inside) > 380 and 0.91 < np.mean(inside) < 0.99


@pytest.mark.parametrize("given_deg", [(0, 0), (90, 270), (3, 357), (315, 45), (225, 45)])
def test_bearings_that_do_not_cross_ahead_give_no_position(given_deg):
    assert cross(TRIANGLE_M[:2], given_deg, [4, 4]) is None


@pytest.mark.parametrize("wrong", range(4))
@pytest.mark.parametrize("by_deg", [40, 100, 180])
def test_one_wild_bearing_of_four_is_left_out(wrong, by_deg):
    stations_m, target_m = np.vstack([TRIANGLE_M, (90, 100)]), np.array([10.0, 20.0])
    heard_deg = bearings_deg(stations_m, target_m) + by_deg * (np.arange(4) == wrong)
    fix = cross(stations_m, heard_deg, [4] * 4)
    assert (fix.east_m, fix.north_m, fix.bearings) == pytest.approx((10, 20, 3))


@given(st.floats(-900, 900), st.floats(-900, 900), st.floats(-11, 11), st.floats(-11, 11))
def test_bearings_of_one_drone_can_meet(east_m, north_m, first_error_deg, second_error_deg):
    first_deg, second_deg = bearings_deg(TRIANGLE_M[1:], np.array([east_m, north_m]))
    baseline_m = TRIANGLE_M[2] - TRIANGLE_M[1]
    assert can_meet(baseline_m, first_deg + first_error_deg, second_deg + second_error_deg)


@pytest.mark.parametrize("given_deg", [(270, 90), (315, 45), (45, 225), (0, 40), (180, 140)])
def test_bearings_that_part_cannot(given_deg):
    assert not can_meet((200, 0), *given_deg)
