"""What Poliszczuk et al. 2021 published: their files, counts, scores and hyperparameters."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

CITATION = "Poliszczuk et al. 2021, A&A 651, A108"

_REPOSITORY = (
    "https://raw.githubusercontent.com/ArtemPoliszczuk/NEPWide_AGN/"
    "d3177025accb4380f1cb4b5d8093be836074b7c5"
)
# Each is an address and a SHA-256.
TRAINING_FILE = (
    f"{_REPOSITORY}/training_samples/training_sample.csv",
    "95d0172e85c5c770ff3d43e631034b256b15af7158612ed8dccbedd6ae23ea03",
)
SECOND_ITERATION_FILE = (
    f"{_REPOSITORY}/training_samples/training_sample_for_2nd_iteration_experiment.csv",
    "73e325523dcbfd162182e5e0b6affa289fc0cd42d1c2f5cf9422ac2bfe5733d1",
)
CANDIDATES_FILE = (
    f"{_REPOSITORY}/agn_candidates_catalog.csv",
    "5a8898fda1b451d307d1344e51a8ead40ad656529e45c5286fe3aac8569160b9",
)

N_LABELLED, N_UNLABELLED, N_CANDIDATES = 1547, 33119, 465
# In cross-validation.
VOTER_RECALL = 127 / 199
FAINT_N2, CANDIDATES_FAINT_SHARE = 19.7, 0.70
CANDIDATES_WITH_S7_AND_S11 = 113

N_FEATURES = {1: 8, 2: 10}
# Of galaxies, then of AGN.
CONTAMINATION = (0.05, 0.065)
MAHALANOBIS_LIMITS = (80.0, 43.0)
# The second iteration's sample and features show that its sources need not have S7.
SECOND_ITERATION_BANDS = ("s9w", "s11", "l15", "l18w")
SECOND_ITERATION_ROWS, SECOND_ITERATION_AGN = 744, 39
SECOND_VOTER_MEMBERS = ("svm-balanced", "logistic-balanced", "xgboost-balanced")
KS_STATISTICS = {
    "n2-n4": 0.664,
    "n3-n4": 0.610,
    "n2-n3": 0.587,
    "hsc_y-n4": 0.565,
    "hsc_z-n4": 0.533,
    "hsc_g-hsc_i": 0.465,
    "hsc_g-hsc_r": 0.454,
    "hsc_i-n4": 0.454,
}
LEE_CUT_SCORES = {"precision": 0.733, "recall": 0.796}


@cache
def published(iteration: int) -> dict[str, dict[str, Any]]:
    """Return each model's ``mean`` scores, and its ``spread`` and ``parameters`` if it has any."""
    return tomllib.loads(Path(__file__).with_name("published.toml").read_text())[str(iteration)]


def parameters(iteration: int) -> dict[str, dict[str, Any]]:
    """Return the best hyperparameters of each tuned model."""
    models = published(iteration).items()
    return {name: model["parameters"] for name, model in models if "parameters" in model}
