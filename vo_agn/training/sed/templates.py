"""Read the published templates and filter curves, and put them on one wavelength grid."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.table import Table

from vo_agn.columns.bands import BANDS
from vo_agn.exceptions import InputError
from vo_agn.sed.grid import FIT_BANDS

# Spectra are nu * L_nu at even steps of ln(wavelength), so that a redshift is a shift.
LOG_STEP = 0.0025
WAVELENGTH_UM = np.exp(np.arange(np.log(0.01), np.log(1000.0), LOG_STEP))
INFRARED = WAVELENGTH_UM >= 8.0
CHARY_ELBAZ_POINTS = 1366

STARS_FILE = "templates/agnfitter/bc03_tau_275.fits"
DUST_FILE = "templates/agnfitter/dh02_ce01_dust.fits"
TORUS_FILE = "templates/skirtor/SKIRTOR.fits.gz"


@dataclass(frozen=True)
class Templates:
    """Spectra along the last axis. Stars and dust have unit luminosity."""

    ages_gyr: np.ndarray
    taus_gyr: np.ndarray
    stars: np.ndarray  # by age, then tau
    dust_families: tuple[np.ndarray, ...]  # each from cool to warm
    discs: dict[tuple[int, int], np.ndarray]  # by viewing angle and optical depth
    tori: dict[tuple[int, int], np.ndarray]
    responses: np.ndarray  # by band of FIT_BANDS; each sums to one


def luminosity(spectra: np.ndarray, where: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Integrate spectra over the wavelengths picked."""
    return spectra[..., where].sum(axis=-1) * LOG_STEP


def _resampled(wavelength_um: np.ndarray, l_nu: np.ndarray) -> np.ndarray:
    order = np.argsort(wavelength_um)
    logs = np.log(np.maximum(l_nu / wavelength_um, 1e-300))[order]
    position = np.log(wavelength_um[order])
    return np.exp(np.interp(np.log(WAVELENGTH_UM), position, logs, left=-700, right=-700))


def _unit_spectra(path: Path) -> tuple[Table, np.ndarray]:
    wavelength_um = fits.getdata(path, "WAVELENGTH", memmap=False).astype(float)
    models = Table(fits.getdata(path, "MODELS", memmap=False))
    spectra = np.array([_resampled(wavelength_um, row) for row in np.array(models["fnu"], float)])
    return models, spectra / luminosity(spectra)[:, None]


def _filter_file(key: str) -> str:
    instrument, name = BANDS[key].label.split()
    return {
        "AKARI": f"filters/akari/IRC_{name}.txt",
        "HSC": f"filters/speclite/hsc2017-{name.lower()}.ecsv",
        "SDSS": f"filters/speclite/sdss2010-{name}.ecsv",
        "WISE": f"filters/speclite/wise2010-{name}.ecsv",
    }[instrument]


def _response(path: Path) -> np.ndarray:
    if path.suffix == ".txt":
        wavelength_um, response = np.loadtxt(path, unpack=True)
    else:
        curve = Table.read(path, format="ascii.ecsv")
        wavelength_um, response = curve["wavelength"].quantity.to_value("um"), curve["response"]
    # A photon counter weights f_nu evenly in ln(wavelength).
    weights = np.interp(WAVELENGTH_UM, wavelength_um, response, left=0, right=0).clip(0)
    return weights / weights.sum()


def _dust_families(path: Path) -> tuple[np.ndarray, ...]:
    models, spectra = _unit_spectra(path)
    is_chary_elbaz = np.asarray(models["n_native"]) == CHARY_ELBAZ_POINTS
    # The file lists Chary & Elbaz from cool to warm, and Dale & Helou the other way.
    return spectra[is_chary_elbaz], spectra[~is_chary_elbaz][::-1]


def read_templates(folder: str | os.PathLike[str]) -> Templates:
    """Read a folder laid out as the manual's SED page describes."""
    root = Path(folder).expanduser()
    filters = [_filter_file(key) for key in FIT_BANDS]
    for name in (STARS_FILE, DUST_FILE, TORUS_FILE, *filters):
        if not (root / name).is_file():
            raise InputError(f"The folder of SED templates, {root}, lacks {name}.")
    models, stars = _unit_spectra(root / STARS_FILE)
    ages, taus = np.unique(models["age_yr"].data) / 1e9, np.unique(models["tau_gyr"].data)
    stars = stars[np.lexsort((models["tau_gyr"], models["age_yr"]))]
    discs, tori = {}, {}
    for row in fits.getdata(root / TORUS_FILE, 1, memmap=False):
        key = int(row["INCLINATION"]), int(row["TAU"])
        discs[key] = _resampled(row["WAVE_REST"], row["LNU_TOTAL"] - row["LNU_DUST_TOTAL"])
        tori[key] = _resampled(row["WAVE_REST"], row["LNU_DUST_TOTAL"])
    return Templates(
        ages,
        taus,
        stars.reshape(len(ages), len(taus), -1),
        _dust_families(root / DUST_FILE),
        discs,
        tori,
        np.array([_response(root / name) for name in filters]),
    )
