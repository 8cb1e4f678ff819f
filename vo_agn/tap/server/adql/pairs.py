"""Positional joins as hash joins.

Space around the unit sphere is cut into cubes, which have no seam at RA 0 and no pole. A row of
one table falls in one cube. A row of the other looks in every cube that its circle may touch.
Cubes are a few times the radius, and where rows have their own radii there are several sizes.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from vo_agn.tap.server.adql.expressions import all_of
from vo_agn.tap.server.adql.values import IMMOVABLE, Source, Value

ROW_NUMBER = "row_id"
_AXES = ("x", "y", "z")
_SMALLEST_CUBE = 1e-9
_SLACK = 1e-12


@dataclass(frozen=True)
class Pairing:
    """A point in each of two tables, and a radius that `centres` alone decides."""

    centres: Source
    points: Source
    centre: Value
    point: Value
    radius: Value

    @property
    def sources(self) -> frozenset[Source]:
        """The two tables."""
        return frozenset([self.centres, self.points])

    def link(self, pairs: str, source: Source) -> str:
        """Return the condition that ties `source` to the table of pairs."""
        return f"{source.alias}.{ROW_NUMBER} = {pairs}.{source.alias}_row"


def _pairing(condition: Value, rows_of: Callable[[Source], int]) -> Pairing | None:
    near = condition.near
    if near is None or len(condition.sources) != 2 or IMMOVABLE in condition.sources:
        return None
    if len(near.first.sources) != 1 or len(near.second.sources) != 1:
        return None
    (first,), (second,) = near.first.sources, near.second.sources
    options = [
        Pairing(first, second, near.first, near.second, near.radius),
        Pairing(second, first, near.second, near.first, near.radius),
    ]
    # A row that an outer join made up has no number, so it must have no position either.
    if first is second or any(
        option.centres.nullable and not all(part.column for part in option.centre.parts)
        for option in options
    ):
        return None
    usable = [option for option in options if near.radius.sources <= {option.centres}]
    return min(usable, key=lambda option: rows_of(option.centres), default=None)


def find_pairings(conditions: Iterable[Value], rows_of: Callable[[Source], int]) -> list[Pairing]:
    """Return the joins by position among `conditions`, one for each two tables."""
    found = [pairing for c in conditions if (pairing := _pairing(c, rows_of))]
    found.sort(key=lambda pairing: -(pairing.radius.number or float("inf")))
    return list({pairing.sources: pairing for pairing in found}.values())


def _located(source: Source, position: Value, filters: list[Value], extra: str = "") -> str:
    ra, dec = (f"radians({part.sql})" for part in position.parts)
    own = [condition for condition in filters if condition.sources == {source}]
    return (
        f"(SELECT *, cos({dec}) * cos({ra}) AS x, cos({dec}) * sin({ra}) AS y, sin({dec}) AS z"
        f"{extra} FROM {source.relation} AS {source.alias}"
        f" WHERE isfinite({ra}) AND isfinite({dec}) AND {all_of(own).sql})"
    )


def pairs_sql(pairing: Pairing, conditions: list[Value], filters: list[Value]) -> str:
    """Return a subquery for the numbers of the rows that, in pairs, meet `conditions`.

    `filters` are conditions that the query applies anyway. They only save work here.
    """
    centres, points, radius = pairing.centres, pairing.points, pairing.radius.sql
    centres.numbered = points.numbered = True
    filters = [*conditions, *filters]
    # In radians the radius is at least the chord, and no chord is longer than 2.
    reach = f"(least(greatest(radians({radius}), 0), 2) + {_SLACK})"
    size = f"pow(2, ceil(log2(greatest(3 * {reach}, {_SMALLEST_CUBE}))))"
    circles = _located(centres, pairing.centre, filters, f", {reach} AS reach, {size} AS side")
    sides = (
        f"SELECT DISTINCT side FROM {circles}"
        if pairing.radius.sources
        else f"SELECT {size} AS side"
    )
    for axis in _AXES:
        low, high = (f"CAST(floor(({axis} {sign} reach) / side) AS BIGINT)" for sign in "-+")
        circles = f"(SELECT *, unnest(generate_series({low}, {high})) AS i{axis} FROM {circles})"
    cube = ", ".join(f"CAST(floor({axis} / side) AS BIGINT) AS i{axis}" for axis in _AXES)
    placed = f"(SELECT *, {cube} FROM {_located(points, pairing.point, filters)}, ({sides}))"
    numbers = ", ".join(f"{s.alias}.{ROW_NUMBER} AS {s.alias}_row" for s in (centres, points))
    return (
        f"(SELECT {numbers} FROM {circles} AS {centres.alias} JOIN {placed} AS {points.alias}"
        f" USING (side, ix, iy, iz) WHERE {all_of(conditions).sql})"
    )
