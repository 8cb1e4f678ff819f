"""Labelled galaxies, read from a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Table

from vo_agn.classifiers import gates, kinds
from vo_agn.classifiers.inputs import model_inputs
from vo_agn.columns import NULL_CODE, Status
from vo_agn.columns.bands import BANDS
from vo_agn.columns.verdict import Activity, OpticalKind, WiseKind
from vo_agn.exceptions import InputError
from vo_agn.sources import Sources
from vo_agn.training.emission_lines import label_spectra

# A compilation names each row's photometry. These words in a name decide its kind.
WISE_KIND_WORDS = {WiseKind.APERTURE: ("aperture", "mag_", "gmag"), WiseKind.FORCED: ("forced",)}
OPTICAL_KIND_WORDS = {OpticalKind.FIBRE: ("fiber", "fibre")}
COMPILATION_COLUMNS = ("wise_kind", "sdss_kind", "w3_detected")
LABEL_CODES = {label: code for code, label in enumerate(Activity.labels())} | {"": NULL_CODE}
# HECATE's spectroscopic classes, which follow SDSS's three in `SpectralClass`.
FIRST_HECATE_CLASS = 3


@dataclass(frozen=True)
class Sample:
    """Galaxies, the code of each one's class, and the survey that each came from."""

    sources: Sources
    labels: np.ndarray
    surveys: np.ndarray
    label_origin: str

    def __len__(self) -> int:
        return len(self.labels)

    def select(self, rows: np.ndarray) -> "Sample":
        """Return the galaxies picked by a mask or by row numbers."""
        picked = self.sources.select(rows), self.labels[rows], self.surveys[rows]
        return Sample(*picked, self.label_origin)

    @property
    def redshift(self) -> np.ndarray:
        """Each galaxy's best redshift."""
        return gates.best_redshift(self.sources, assume_nearby=True).value

    def is_usable(self, *, takes_limits: bool) -> np.ndarray:
        """Say which galaxies have photometry that a model can learn from."""
        status = model_inputs(self.sources, takes_limits=takes_limits).status
        return (status == Status.OK) & ~np.any(gates.wise_artefacts(self.sources), axis=0)

    def is_scored(self) -> np.ndarray:
        """Say which galaxies pass the paper's quality cuts, within the models' redshifts."""
        return self.is_usable(takes_limits=False) & ~(self.redshift > gates.MAX_REDSHIFT)


def _text(table: Table, name: str) -> np.ndarray:
    if name not in table.colnames:
        return np.full(len(table), "")
    column = np.ma.asarray(table[name])
    text = np.strings.lower(np.strings.strip(np.asarray(column).astype(str)))
    return np.where(np.ma.getmaskarray(column), "", text)


def _kind_codes(names: np.ndarray, words: dict[Any, tuple[str, ...]], default: int) -> np.ndarray:
    found = [np.any([np.strings.find(names, w) >= 0 for w in ws], axis=0) for ws in words.values()]
    return np.select(found, list(words), default)


def _sorted_into_kinds(plain: Sources, table: Table) -> Sources:
    """Move a compilation's plain magnitudes to the bands of each row's kind.

    Its surveys did not all give errors, so a limit is marked by ``w3_detected`` alone.
    """
    wise = _kind_codes(_text(table, "wise_kind"), WISE_KIND_WORDS, WiseKind.PROFILE)
    optical = _kind_codes(_text(table, "sdss_kind"), OPTICAL_KIND_WORDS, OpticalKind.TOTAL)
    undetected = np.isin(_text(table, "w3_detected"), ("false", "0", "0.0", "f", "no"))
    columns = {}
    for codes, bands, plain_keys in (
        (wise, kinds.WISE_BANDS, kinds.WISE_BANDS[WiseKind.PROFILE]),
        (optical, kinds.OPTICAL_BANDS, kinds.OPTICAL_BANDS[OpticalKind.TOTAL]),
    ):
        for kind, keys in bands.items():
            for key, plain_key in zip(keys, plain_keys, strict=True):
                value, error, _ = plain.band(plain_key)
                is_limit = undetected & (plain_key == "w3") & np.isnan(error)
                parts = (value, error, is_limit.astype(np.int8))
                for name, part, null in zip(
                    BANDS[key].column_names, parts, (np.nan, np.nan, NULL_CODE), strict=True
                ):
                    columns[name] = np.where(codes == kind, part, null)
    return plain.with_columns(columns)


def _labels(table: Table, sources: Sources) -> tuple[np.ndarray, str]:
    if "label" in table.colnames:
        names, origin = _text(table, "label"), "the table's column 'label'"
    elif (sources["spec_class"] >= FIRST_HECATE_CLASS).any():
        codes = np.maximum(sources["spec_class"] - FIRST_HECATE_CLASS, NULL_CODE)
        return codes, "HECATE's spectroscopic classes"
    else:
        try:
            names, origin = label_spectra(table), "the BPT curves, from the table's line fluxes"
        except InputError as error:
            raise InputError(f"The table has no column 'label'. {error}") from error
    distinct, which = np.unique(names, return_inverse=True)
    if unknown := [str(name) for name in distinct if name not in LABEL_CODES]:
        known = ", ".join(Activity.labels())
        raise InputError(f"Unknown labels {', '.join(unknown[:5])}: the classes are {known}.")
    return np.array([LABEL_CODES[name] for name in distinct], np.int16)[which], origin


def read_sample(table_or_path: Any) -> Sample:
    """Read the galaxies that have a class.

    The class is the column ``label``, else HECATE's, else it comes from emission lines.
    Photometry is recognised as `vo_agn.classify_table` does. A compilation may instead name each
    row's in ``wise_kind`` and ``sdss_kind``, mark limits in ``w3_detected``, and name its surveys
    in ``source``.
    """
    from vo_agn.formats import read_input
    from vo_agn.photometry.recognise import recognise

    table = read_input(table_or_path)
    sources = recognise(table)
    if set(COMPILATION_COLUMNS) & set(table.colnames):
        sources = _sorted_into_kinds(sources, table)
    labels, origin = _labels(table, sources)
    return Sample(sources, labels, _text(table, "source"), origin).select(labels != NULL_CODE)
