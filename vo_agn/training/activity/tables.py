"""Tables of scores, for the terminal, Markdown and CSV."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from astropy.table import Table

from vo_agn.columns.verdict import Activity
from vo_agn.training.activity.scores import class_scores, confusion_matrix


def table_of(rows: Sequence[Mapping[str, Any]]) -> Table:
    """Make a table of scores. One that could not be measured is masked."""
    table = Table([{key: np.nan if v is None else v for key, v in row.items()} for row in rows])
    for name in table.colnames:
        if table[name].dtype.kind == "f":
            table[name] = np.ma.masked_invalid(table[name].data.round(3))
    return table


def confusion_table(labels: np.ndarray, predicted: np.ndarray) -> Table:
    """Tabulate counts by true and predicted class, with each class's scores."""
    scores, counts = class_scores(labels, predicted), confusion_matrix(labels, predicted)
    return table_of(
        [
            {
                "true class": name,
                **dict(zip((*Activity.labels(), "refused"), row, strict=True)),
                **{score: scores[score][name] for score in ("recall", "precision", "sky_purity")},
            }
            for name, row in zip(Activity.labels(), counts, strict=True)
        ]
    )


def as_markdown(tables: Mapping[str, Table]) -> str:
    """Set out titled tables."""
    lines = []
    for title, table in tables.items():
        cells = [["-" if cell is np.ma.masked else str(cell) for cell in row] for row in table]
        rows = [table.colnames, ["---"] * len(table.colnames), *cells]
        lines += [f"## {title}", "", *(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join(lines)
