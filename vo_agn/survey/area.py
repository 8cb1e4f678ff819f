"""The sky that a survey covers, as ranges of nested HEALPix cells."""

import hashlib
import os
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vo_agn.exceptions import InputError
from vo_agn.sky.angles import separation_deg
from vo_agn.sky.cone import Cone, parse_cone
from vo_agn.sky.tiling import Tile, centres_of, reach_deg

FINEST_ORDER = 29
# Rows are filed by their cell of this order, 3.4 arcminutes wide.
CELL_ORDER = 10
# No such cell is thinner than this anywhere, so a ring of them is a margin at least this wide.
_THINNEST_CELL_ARCSEC = 130.0


@dataclass(frozen=True, eq=False)
class Cells:
    """Sorted, disjoint ranges [start, stop) of cells at the finest order."""

    ranges: np.ndarray

    @classmethod
    def of_tile(cls, tile: Tile) -> "Cells":
        """Return the cells that make up a tile."""
        return cls(np.array([[tile.pixel, tile.pixel + 1]]) << 2 * (FINEST_ORDER - tile.order))

    @classmethod
    def of_moc(cls, moc: Any) -> "Cells":
        """Return the cells of a ``mocpy.MOC``."""
        return cls(np.asarray(moc.to_depth29_ranges, np.int64).reshape(-1, 2))

    def __bool__(self) -> bool:
        return len(self.ranges) > 0

    def contains(self, finest_cells: np.ndarray) -> np.ndarray:
        """Say which cells are among these."""
        return np.searchsorted(self.ranges.ravel(), finest_cells, side="right") % 2 == 1

    def within(self, tile: Tile) -> "Cells":
        """Return those of these cells that lie in a tile."""
        start, stop = Cells.of_tile(tile).ranges[0]
        first = np.searchsorted(self.ranges[:, 1], start, side="right")
        return Cells(
            self.ranges[first : np.searchsorted(self.ranges[:, 0], stop)].clip(start, stop)
        )

    def at_order(self, order: int) -> np.ndarray:
        """Return the ranges in cells of a lower order, rounded outwards."""
        shift = 2 * (FINEST_ORDER - order)
        return np.stack([self.ranges[:, 0] >> shift, -(-self.ranges[:, 1] >> shift)], axis=1)

    def tiles(self, order: int) -> list[Tile]:
        """Return the tiles of one order that hold any of these cells."""
        pixels = {pixel for span in self.at_order(order).tolist() for pixel in range(*span)}
        return [Tile(order, pixel) for pixel in sorted(pixels)]

    def enclosing_tile(self) -> Tile:
        """Return the smallest tile that holds these cells, which lie in one of order 0."""
        first, last = int(self.ranges[0, 0]), int(self.ranges[-1, 1]) - 1
        levels = ((first ^ last).bit_length() + 1) // 2
        return Tile(FINEST_ORDER - levels, first >> 2 * levels)

    def padded(self, arcsec: float) -> "Cells":
        """Return whole cells of `CELL_ORDER` that cover these and a margin around them."""
        from mocpy import MOC

        moc = MOC.from_depth29_ranges(CELL_ORDER, self.ranges.astype(np.uint64))
        for _ in range(int(np.ceil(arcsec / _THINNEST_CELL_ARCSEC))):
            moc = moc.extended()
        return Cells.of_moc(moc)


@dataclass(frozen=True)
class Area:
    """A set of cells; or a cone, with cells that cover it."""

    cells: Cells
    cone: Cone | None = None

    def within(self, tile: Tile) -> "Area":
        """Return the part of this area that lies in a tile."""
        return Area(self.cells.within(tile), self.cone)

    def contains(self, ra_deg: np.ndarray, dec_deg: np.ndarray, finest: np.ndarray) -> np.ndarray:
        """Say which positions, whose cells are `finest`, lie inside."""
        inside = self.cells.contains(finest)
        return inside if self.cone is None else inside & self.cone.contains(ra_deg, dec_deg)

    def description(self) -> dict[str, Any]:
        """Return plain data that tells this area from any other."""
        if self.cone is not None:
            return dict(zip(("ra", "dec", "radius"), astuple(self.cone), strict=True))
        n_cells = int(np.diff(self.cells.ranges).sum())
        digest = hashlib.sha256(self.cells.ranges.astype("<i8").tobytes()).hexdigest()
        return {"sky_fraction": n_cells / (12 * 4**FINEST_ORDER), "moc_sha256": digest}


def _cone_area(cone: Cone) -> Area:
    # MOC.from_cone leaves out whole base cells of a cone that is nearly the whole sky.
    pixels, ranges = np.arange(12), []
    for order in range(CELL_ORDER + 1):
        distance = separation_deg(cone.ra_deg, cone.dec_deg, *centres_of(pixels, order))
        touches = distance <= cone.radius_deg + reach_deg(order)
        is_taken = (
            touches if order == CELL_ORDER else distance + reach_deg(order) <= cone.radius_deg
        )
        ranges.append((pixels[is_taken, None] + np.arange(2)) << 2 * (FINEST_ORDER - order))
        pixels = (4 * pixels[touches & ~is_taken, None] + np.arange(4)).ravel()
    return Area(Cells(np.concatenate(ranges)).padded(0), cone)


def _read_moc(path: str | os.PathLike[str]) -> Any:
    from mocpy import MOC

    file = Path(path).expanduser()
    kind = {".json": "json", ".txt": "ascii", ".ascii": "ascii"}.get(file.suffix.lower(), "fits")
    try:
        return MOC.load(str(file), kind)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {file} as a MOC ({kind}): {error}") from error


def choose_area(cone: Any, moc: Any, all_sky: bool) -> Area:
    """Read the one of a cone, a MOC and the whole sky that the user asked for."""
    if (cone is not None) + (moc is not None) + bool(all_sky) != 1:
        raise InputError("Give exactly one of a cone, a MOC and the whole sky.")
    if all_sky:
        return Area(Cells(np.array([[0, 12 * 4**FINEST_ORDER]])))
    if cone is not None:
        values = astuple(cone) if isinstance(cone, Cone) else cone
        if not isinstance(values, tuple | list) or len(values) != 3:
            raise InputError(f"A cone is (ra, dec, radius), not {cone!r}.")
        return _cone_area(parse_cone(*values, max_radius_deg=180))
    cells = Cells.of_moc(moc if hasattr(moc, "to_depth29_ranges") else _read_moc(moc))
    if not cells:
        raise InputError("The MOC covers no sky.")
    return Area(cells)
