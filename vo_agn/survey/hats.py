"""Turn classified partitions into a HATS catalogue (IVOA Note, HATS 1.0)."""

import json
import re
import shutil
from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vo_agn.atomic import atomic_path
from vo_agn.provenance import add_entries
from vo_agn.results.summary import Summary
from vo_agn.sky.tiling import Tile
from vo_agn.survey.area import FINEST_ORDER
from vo_agn.survey.folder import SurveyFolder
from vo_agn.survey.partition import INDEX_COLUMN, TALLY_KEY
from vo_agn.version import __version__

# Readers open a folder only if it has one of these. Older ones know only the second.
PROPERTIES_FILES = ("hats.properties", "properties")


def is_published(folder: SurveyFolder, tiles: list[Tile]) -> bool:
    """Say whether the folder is a whole catalogue of these partitions."""
    has_properties = all((folder.root / name).exists() for name in PROPERTIES_FILES)
    return has_properties and all(folder.published(tile).exists() for tile in tiles)


def withdraw(folder: SurveyFolder) -> None:
    """Make the folder one that readers refuse."""
    for name in PROPERTIES_FILES:
        (folder.root / name).unlink(missing_ok=True)


def with_rows(folder: SurveyFolder, tiles: list[Tile]) -> list[Tile]:
    """Return the partitions that have rows; or an empty one, since readers need one."""
    return [tile for tile in tiles if pq.read_metadata(folder.find(tile)).num_rows] or tiles[:1]


def _properties(folder: SurveyFolder, tiles: list[Tile], rows: list[int]) -> dict[str, Any]:
    return {
        "obs_collection": re.sub(r"[^A-Za-z0-9_.-]", "_", folder.root.name),
        "dataproduct_type": "object",
        "hats_nrows": sum(rows),
        "hats_col_ra": "ra",
        "hats_col_dec": "dec",
        "hats_col_healpix": INDEX_COLUMN,
        "hats_col_healpix_order": FINEST_ORDER,
        "hats_npix_suffix": ".parquet",
        "hats_max_rows": max(rows),
        "hats_order": max(tile.order for tile in tiles),
        "hats_builder": f"vo_agn {__version__}",
        "hats_version": "v1.0",
        "moc_sky_fraction": sum(1 / (12 * 4**tile.order) for tile in tiles),
    }


def publish(folder: SurveyFolder, tiles: list[Tile], schema: pa.Schema) -> None:
    """Move the partitions into place, describe them, and drop the work in progress."""
    footers = []
    for tile in tiles:
        path = folder.published(tile)
        path.parent.mkdir(parents=True, exist_ok=True)
        folder.find(tile).replace(path)
        footers.append(pq.read_metadata(path))
        footers[-1].set_file_path(path.relative_to(folder.dataset).as_posix())
    rows = [footer.num_rows for footer in footers]
    pq.write_metadata(schema, folder.dataset / "_common_metadata")
    pq.write_metadata(schema, folder.dataset / "_metadata", metadata_collector=footers)

    partition_info = ["Norder,Npix", *(f"{tile.order},{tile.pixel}" for tile in tiles)]
    properties = [f"{key}={value}" for key, value in _properties(folder, tiles, rows).items()]
    files = {"partition_info.csv": partition_info} | dict.fromkeys(PROPERTIES_FILES, properties)
    for name, lines in files.items():
        with atomic_path(folder.root / name) as scratch:
            scratch.write_text("\n".join([*lines, ""]), encoding="ascii")
    shutil.rmtree(folder.unfinished, ignore_errors=True)


def summarize(folder: SurveyFolder, tiles: list[Tile], meta: dict[str, Any]) -> Summary:
    """Add up the counts in the partitions' footers."""
    summary = Summary()
    summary.meta = meta
    for tile in tiles:
        footer = pq.read_metadata(folder.published(tile))
        tally = json.loads(footer.metadata[TALLY_KEY.encode()])
        summary.rows += footer.num_rows
        add_entries(meta, {"notes": tally["notes"]})
        for name, counts in tally["counts"].items():
            summary.counts[name] += Counter(dict(counts))
    return summary
