import numpy as np
import pandas as pd
import pytest

import vo_agn
from vo_agn.training.emission_lines import bpt_class, label_spectra, whan_class

SEYFERT = {"ha": 300.0, "hb": 100.0, "oiii": 800.0, "nii": 300.0, "sii": 150.0, "oi": 30.0}
NO_LINES = dict.fromkeys(SEYFERT, 2.0)


def label(fluxes, min_snr=5, **more):
    columns = {**fluxes, **{f"{line}_err": 1.0 for line in fluxes}, **more}
    return label_spectra({name: [value] for name, value in columns.items()}, min_snr=min_snr)[0]


@pytest.mark.parametrize(
    ("diagram", "x", "y", "expected"),
    [
        ("nii", -0.5, 0.18, "sf"),
        ("nii", -0.5, 0.20, "composite"),
        ("nii", -0.5, 0.57, "agn"),
        ("nii", 0.05, -1.0, "composite"),
        ("nii", 0.1, 0.54, "liner"),
        ("nii", 0.1, 0.57, "agn"),
        ("nii", 0.6, -0.5, "liner"),  # beyond both asymptotes
        ("sii", -0.4, 0.29, "sf"),
        ("sii", -0.4, 0.31, "agn"),
        ("sii", 0.4, 0.0, "liner"),
        ("oi", -1.5, 0.52, "sf"),
        ("oi", -1.5, 0.54, "agn"),
        ("oi", -0.5, 0.0, "liner"),
        ("nii", np.nan, 0.0, ""),
    ],
)
def test_bpt_curves(diagram, x, y, expected):
    assert bpt_class([x], [y], diagram=diagram).tolist() == [expected]


def test_whan():
    classes = whan_class([-0.5, -0.3, -0.3, 0.0, np.nan, np.nan, 0], [9, 9, 4, 2, 0.2, 9, np.nan])
    assert classes.tolist() == ["sf", "strong_agn", "weak_agn", "retired", "passive", "", ""]


def test_seyferts_are_told_from_liners_by_the_best_line_detected():
    assert label(SEYFERT) == "agn"
    assert label({**SEYFERT, "sii": 600.0}) == "liner"
    assert label({**SEYFERT, "sii": 1.0, "oi": 200.0}) == "liner"
    assert label({**SEYFERT, "sii": 1.0, "oi": 1.0}) == "agn"


def test_weak_or_unmeasured_lines_give_no_label():
    assert label(SEYFERT, hb_err=25.0) == ""
    assert label(SEYFERT, min_snr=3, hb_err=25.0) == "agn"
    assert label(SEYFERT, hb_err=0.0) == ""
    assert label({**SEYFERT, "hb": -9999.0}, hb_err=-9999.0) == ""


def test_passive_needs_a_continuum_and_no_line():
    assert label(NO_LINES, sn_median=10.0) == "passive"
    assert label({**NO_LINES, "ha": -20.0}, sn_median=10.0) == "passive"
    assert label(NO_LINES, sn_median=2.0) == ""
    assert label(NO_LINES) == ""
    assert label({**NO_LINES, "nii": 4.0}, sn_median=10.0) == ""
    assert label(NO_LINES, sn_median=10.0, ha_err=0.0) == ""


def test_missing_columns_are_named():
    with pytest.raises(vo_agn.InputError, match="nii and nii_err"):
        label({"ha": 1.0, "hb": 1.0, "oiii": 1.0})


def test_labels_agree_with_those_of_the_real_galaxies(shared_data):
    galaxies = pd.read_csv(shared_data / "lowz" / "labelled.csv.gz", low_memory=False)
    galaxies = galaxies[galaxies["label_basis"] == "bpt_snr3"]
    assert np.mean(label_spectra(galaxies, min_snr=3) == galaxies["label"]) > 0.99
