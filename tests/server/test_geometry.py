from collections import Counter

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from astropy.wcs import WCS
from matplotlib.path import Path

from tests.server.support import CLUMPS, Client, scattered, separation_deg
from vo_agn.tap.server import Limits, running

POINT = "POINT('ICRS', ra, dec)"


def in_cone(sky, ra, dec, radius):
    return list(sky["n"][separation_deg(sky["ra"], sky["dec"], ra, dec) <= radius])


@pytest.mark.parametrize(
    "cone",
    [
        (0, 90, 0.3),
        (200, -89.9, 0.4),
        (359.9, 0, 0.3),
        (-0.1, 0.2, 0.5),
        (150, 45, 0.2),
        (9, 9, 180),
    ],
)
@pytest.mark.parametrize(
    "condition",
    [
        f"1 = CONTAINS({POINT}, CIRCLE('ICRS', {{0}}, {{1}}, {{2}}))",
        "INTERSECTS(CIRCLE(POINT({0}, {1}), {2}), POINT(ra, dec)) = 1",
        "DISTANCE(ra, dec, {0}, {1}) < {2}",
        f"{{2}} * 3600 > 3600 * DISTANCE(POINT('', {{0}}, {{1}}), {POINT})",
        f"NOT 0 = CONTAINS({POINT}, CIRCLE('J2000', {{0}}, {{1}}, {{2}}))",
    ],
)
def test_cones(tap, sky, cone, condition):
    expected = in_cone(sky, *cone)
    assert expected
    assert tap.column(f"SELECT n FROM sky WHERE {condition.format(*cone)}") == expected


def test_cones_combine(tap, sky):
    cones = [(0, 0, 0.3), (0.2, 0, 0.3)]
    a, b = (f"1 = CONTAINS({POINT}, CIRCLE('ICRS', {ra}, {dec}, {r}))" for ra, dec, r in cones)
    first, second = (set(in_cone(sky, *cone)) for cone in cones)
    for condition, expected in {
        f"{a} OR {b}": first | second,
        f"{a} AND {b}": first & second,
        f"{a} AND NOT {b}": first - second,
        f"{a} OR n = 5": first | {5},
        f"({a} AND n < 0) OR {b}": second,
    }.items():
        assert tap.column(f"SELECT n FROM sky WHERE {condition}") == sorted(expected)


def test_distances_are_exact_near_and_far_and_null_without_a_position(tap):
    (row,) = tap.rows(
        "SELECT DISTANCE(10, 20, 10, 20 + 1e-7), DISTANCE(0, 0, 180, 1e-7), DISTANCE(1, 2, 1, 2), "
        f"DISTANCE(ra, dec, 0, 0), CONTAINS({POINT}, CIRCLE(0, 0, 180)) FROM sky WHERE n = 5"
    )
    assert row == pytest.approx((1e-7, 180 - 1e-7, 0, None, None), abs=1e-13)


def tangent_plane(ra, dec):
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval, wcs.wcs.lonpole = ["RA---TAN", "DEC--TAN"], [ra, dec], 180
    return wcs


def inside_outline(sky, centre, outline):
    near = sky[in_cone(sky, *centre, 5)]
    flat = tangent_plane(*centre).wcs_world2pix(np.column_stack([near["ra"], near["dec"]]), 1)
    return list(near["n"][Path(outline).contains_points(flat)])


@pytest.mark.parametrize("centre", CLUMPS)
@pytest.mark.parametrize("direction", [1, -1])
def test_a_concave_polygon_in_either_direction(tap, sky, centre, direction):
    outline = np.array([(-0.6, -0.5), (0.7, -0.4), (0.1, 0.1), (0.5, 0.8), (-0.4, 0.3)])
    vertices = tangent_plane(*centre).wcs_pix2world(outline[::direction], 1)
    polygon = f"POLYGON('ICRS', {', '.join(map(str, vertices.ravel()))})"
    found = tap.column(f"SELECT n FROM sky WHERE 1 = CONTAINS({POINT}, {polygon})")
    assert found == inside_outline(sky, centre, outline)
    assert len(found) > 100


@pytest.mark.parametrize("centre", CLUMPS)
def test_a_box_has_its_size_on_the_sky(tap, sky, centre):
    half = np.degrees(np.tan(np.radians([0.5, 0.2])))
    box = f"BOX('ICRS', {centre[0]}, {centre[1]}, 1, 0.4)"
    found = tap.column(f"SELECT n FROM sky WHERE 1 = CONTAINS({POINT}, {box})")
    assert found == inside_outline(sky, centre, half * [(-1, -1), (1, -1), (1, 1), (-1, 1)])


def test_areas_circles_and_shapes_as_values(tap):
    table = tap.table(
        "SELECT TOP 1 AREA(POLYGON(0, 0, 90, 0, 0, 90)), AREA(CIRCLE(0, 0, 90)), COORD2(p), "
        "CONTAINS(CIRCLE(0, 0, 1), CIRCLE(1, 0, 1.5)), INTERSECTS(CIRCLE(0, 0, 1), c), p, c "
        "FROM (SELECT POINT(1, 2) AS p, CIRCLE(2, 0, 1.5) AS c FROM sky) AS q"
    )
    sphere = 4 * np.pi * np.degrees(1) ** 2
    assert list(table[0])[:5] == pytest.approx([sphere / 8, sphere / 2, 2, 0, 1])
    assert (list(table["p"][0]), list(table["c"][0])) == ([1, 2], [2, 0, 1.5])


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("CIRCLE('ICRS', 0, 99, 1)", "-90 to +90"),
        ("CIRCLE('ICRS', 0, 0, -1)", "negative"),
        ("CIRCLE('ICRS', 270)", "centre and a radius"),
        ("CIRCLE('GALACTIC', 0, 0, 1)", "does not convert"),
        ("POLYGON('ICRS', 0, 0, 1, 1)", "vertices"),
    ],
)
def test_an_impossible_shape_is_not_an_empty_sky(tap, shape, words):
    assert words in tap.error(f"SELECT n FROM sky WHERE 1 = CONTAINS({POINT}, {shape})")


@pytest.fixture(scope="module")
def targets():
    rng = np.random.default_rng(3)
    ra, dec = scattered(rng, 200, 1.2)
    radius = 10 ** rng.uniform(-3, -0.5, 200)
    ra[:4], dec[:4], radius[4:7] = *np.transpose(CLUMPS), (100, 0, -1)
    table = Table({"k": np.arange(200), "x": ra, "y": dec})
    table["r"] = MaskedColumn(radius, mask=table["k"] == 7)
    table["y"] = MaskedColumn(dec, mask=table["k"] == 8)
    return table


def true_pairs(sky, targets, radius):
    apart = separation_deg(targets["x"][:, None], targets["y"][:, None], sky["ra"], sky["dec"])
    limit = targets["r"].filled(np.nan)[:, None] if radius == "r" else float(radius)
    return [(int(k), int(n)) for k, n in zip(*np.nonzero(apart <= limit), strict=True)]


@pytest.mark.parametrize("radius", ["0.05", "r"])
@pytest.mark.parametrize(
    "tables",
    [
        "TAP_UPLOAD.t JOIN sky ON 1 = CONTAINS(POINT(ra, dec), CIRCLE(x, y, {r}))",
        "sky, TAP_UPLOAD.t WHERE 1 = CONTAINS(POINT(x, y), CIRCLE(ra, dec, {r}))",
        "(SELECT * FROM sky) s JOIN (SELECT * FROM tap_upload.t) u "
        "ON DISTANCE(ra, dec, x, y) <= {r}",
        "sky, TAP_UPLOAD.t WHERE DISTANCE(ra, dec, x, y) * 60 BETWEEN 0 AND {r} * 60",
        "sky, TAP_UPLOAD.t WHERE DISTANCE(ra, dec, x, y) <= {r} + 0 * n",
    ],
)
def test_positional_joins_find_each_pair_once(tap, sky, targets, tables, radius):
    found = tap.rows(f"SELECT k, n FROM {tables.format(r=radius)}", uploads={"t": targets})
    assert sorted(found) == true_pairs(sky, targets, radius)


@pytest.mark.parametrize("side", ["LEFT", "RIGHT", "FULL"])
def test_outer_joins_keep_rows_without_a_partner_once(tap, sky, targets, side):
    pairs = [(k, n) for k, n in true_pairs(sky, targets, "r") if (k + n) % 2 and k != 4]
    expected = list(pairs)
    if side != "RIGHT":
        expected += [(k, None) for k in set(range(len(targets))) - {k for k, _ in pairs}]
    if side != "LEFT":
        expected += [(None, n) for n in set(range(len(sky))) - {n for _, n in pairs}]
    query = (
        f"SELECT k, n FROM TAP_UPLOAD.t {side} JOIN sky "
        "ON 1 = CONTAINS(POINT(ra, dec), CIRCLE(x, y, r)) AND MOD(k + n, 2) = 1 AND k <> 4"
    )
    assert Counter(tap.rows(query, uploads={"t": targets})) == Counter(expected)


@pytest.mark.parametrize(
    "rest",
    [
        "LEFT JOIN sky ON DISTANCE(ra, dec, x, y) < 0.05 WHERE n IS NULL",
        "WHERE NOT EXISTS (SELECT n FROM sky WHERE DISTANCE(ra, dec, x, y) < 0.05)",
    ],
)
def test_targets_without_a_counterpart(tap, sky, targets, rest):
    lonely = set(targets["k"]) - {k for k, _ in true_pairs(sky, targets, "0.05")}
    found = tap.column(f"SELECT k FROM TAP_UPLOAD.t {rest}", uploads={"t": targets})
    assert sorted(found) == sorted(lonely)


def test_a_join_within_a_cone(tap, sky, targets):
    inside = set(in_cone(sky, 0, 0, 0.5))
    found = tap.rows(
        "SELECT k, n FROM TAP_UPLOAD.t JOIN sky ON DISTANCE(ra, dec, x, y) < 0.05 "
        "WHERE DISTANCE(ra, dec, 0, 0) < 0.5",
        uploads={"t": targets},
    )
    assert sorted(found) == [pair for pair in true_pairs(sky, targets, "0.05") if pair[1] in inside]


def test_a_join_of_large_dense_tables_does_not_compare_every_pair():
    # 4e10 comparisons would run into the time limit.
    side = np.arange(450) * 3 / 3600
    ra, dec = (axis.ravel() for axis in np.meshgrid(side, side))
    with running({"grid": Table({"ra": ra, "dec": dec})}, limits=Limits(sync_seconds=30)) as url:
        count = Client(url).column(
            "SELECT COUNT(*) FROM grid a JOIN grid b "
            "ON 1 = CONTAINS(POINT(a.ra, a.dec), CIRCLE(b.ra, b.dec + 1/3600, 1.5/3600))"
        )
    assert count == [len(ra)]
