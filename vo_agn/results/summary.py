"""A few lines on what a result holds: rows per catalogue, per class and per reason for none."""

import textwrap
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from astropy.table import Table

BEST_COLUMNS = ("source_id", "ra", "dec", "p_is_agn", "is_agn_method", "activity", "redshift")
_COUNTED = (
    *("is_agn", "is_agn_method", "is_agn_status", "activity", "activity_status"),
    *("nep_agn", "nep_status", "redshift_kind", "sed_agn", "sed_status"),
)
_WIDTH, _LABEL_WIDTH = 100, 20


def count_values(column: Any) -> Counter[Any]:
    """Count the values, other than null, of a column with few different ones."""
    values = np.asarray(column)[~np.ma.getmaskarray(column)]
    counts: Counter[Any] = Counter()
    # Peeling off one value at a time is far quicker than sorting a million strings.
    while len(values) and len(counts) < 100:
        is_first = values == values[0]
        is_first[0] = True
        counts[values[0].item()] = int(is_first.sum())
        values = values[~is_first]
    return counts


def best_agn(table: Table, count: int) -> Table:
    """Return the most probable AGN, the surest first."""
    rows = np.flatnonzero(np.ma.filled(table["is_agn"], False))
    order = np.argsort(-np.ma.filled(table["p_is_agn"], 0)[rows], kind="stable")
    return table[rows[order[:count]]]


class Summary:
    """Counts over a result, which may be added piece by piece. ``str()`` gives the text."""

    def __init__(self) -> None:
        self.rows = 0
        self.meta: dict[str, Any] = {}
        self.counts: defaultdict[str, Counter[Any]] = defaultdict(Counter)

    def add(self, table: Table) -> "Summary":
        """Count the rows of `table` too."""
        self.rows += len(table)
        self.meta = dict(table.meta)
        matches = [name for name in table.colnames if name.endswith("_match")]
        for name in (*_COUNTED, *(name for name in matches if not name.endswith("_p_match"))):
            if name in table.colnames:
                self.counts[name] += count_values(table[name])
        return self

    def _listed(self, name: str) -> str:
        counts = self.counts[name].most_common()
        return ", ".join(f"{count:,} {value}" for value, count in counts if value != "ok")

    def _yes_and_no(self, name: str) -> str:
        counts = self.counts[name]
        return f"{counts[True]:,} AGN, {counts[False]:,} not AGN" if counts else ""

    def _catalogue(self, name: str, entry: dict[str, Any]) -> str:
        if entry["status"] != "ok":
            return entry["status"].replace("_", " ")
        held = self.counts[f"{entry.get('prefix', name)}_match"]["ok"]
        return f"{entry['rows']:,} fetched, {held:,} in the table ({entry['source']})"

    def lines(self) -> list[tuple[str, str]]:
        """Return each label with its text."""
        verdicts, assumed = self.counts["is_agn"], self.counts["redshift_kind"]["assumed"]
        lines = [
            *((n, self._catalogue(n, e)) for n, e in self.meta.get("catalogues", {}).items()),
            (
                "Verdict",
                f"{verdicts[True]:,} AGN, {verdicts[False]:,} not AGN, "
                f"{self.rows - verdicts.total():,} cannot tell",
            ),
            ("  given by", self._listed("is_agn_method")),
            ("  no verdict", self._listed("is_agn_status")),
            ("Activity", self._listed("activity") or "no row has a class"),
            ("  no class", self._listed("activity_status")),
        ]
        if set(self.counts["nep_status"]) - {"missing_band", "outside_footprint", "no_position"}:
            lines += [("NEP classifier", self._yes_and_no("nep_agn") or "no row has a class")]
            lines += [("  no class", self._listed("nep_status"))]
        if self.counts["sed_status"]:
            lines += [("SED check", self._yes_and_no("sed_agn") or "no row has a verdict")]
            lines += [("  no verdict", self._listed("sed_status"))]
        if assumed:
            lines += [("Note", f"{assumed:,} rows have no redshift and were assumed to be nearby.")]
        lines += [("Note", note) for note in self.meta.get("notes", [])]
        return [(label, text) for label, text in lines if text]

    def __str__(self) -> str:
        headline = f"{self.rows:,} {'source' if self.rows == 1 else 'sources'}"
        if region := self.meta.get("region"):
            headline += " within {radius:g} deg of RA {ra:g}, Dec {dec:+g}".format(**region)
        if self.meta.get("simulated"):
            headline += " (simulated sky)"
        paragraphs = (
            textwrap.fill(
                text,
                _WIDTH,
                initial_indent=f"  {label}".ljust(_LABEL_WIDTH - 1) + " ",
                subsequent_indent=" " * _LABEL_WIDTH,
                break_on_hyphens=False,
                break_long_words=False,
            )
            for label, text in self.lines()
        )
        return "\n".join([headline, *paragraphs])


def summarize(table: Table) -> str:
    """Describe a result in a few lines: rows per catalogue, per class and per reason for none."""
    return str(Summary().add(table))
