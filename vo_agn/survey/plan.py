"""Cut an area into partitions that each fit in a worker's memory."""

from collections.abc import Iterator

import numpy as np

from vo_agn.sky.tiling import Tile
from vo_agn.survey.area import CELL_ORDER, Cells

MAX_PARTITION_ROWS = 600_000
# A small survey is still cut up, so that every worker has some of it.
_LEAST_PARTITIONS, _MIN_PARTITION_ROWS = 16, 2_000


def plan_partitions(cells: Cells, counts: np.ndarray, max_rows: int | None) -> list[Tile]:
    """Return the largest tiles over `cells` that have rows, but no more than `max_rows`.

    `counts` holds the input rows of each cell of `CELL_ORDER`, below which no tile is split.
    Without any rows there is one tile, so that the catalogue still has its columns.
    """
    if max_rows is None:
        share = int(counts.sum()) // _LEAST_PARTITIONS
        max_rows = min(max(share, _MIN_PARTITION_ROWS), MAX_PARTITION_ROWS)

    def split(tile: Tile) -> Iterator[Tile]:
        rows = counts[slice(*Cells.of_tile(tile).at_order(CELL_ORDER)[0])].sum()
        if rows == 0 or not cells.within(tile):
            return
        if rows <= max_rows or tile.order == CELL_ORDER:
            yield tile
            return
        for child in range(4):
            yield from split(Tile(tile.order + 1, 4 * tile.pixel + child))

    return [tile for base in cells.tiles(0) for tile in split(base)] or cells.tiles(0)[:1]
