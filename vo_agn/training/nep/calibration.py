"""From held-out scores to a threshold, probabilities for the field, and operating points.

A score is NaN where the model refused the source, which counts as a miss.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from vo_agn.classifiers.nep.classifier import log_odds
from vo_agn.exceptions import InputError
from vo_agn.training.nep import paper
from vo_agn.training.nep.sample import Sample

SCORE_GRID = np.linspace(0.005, 0.995, 199)
# F1 is flat near its peak and rough at this sample size, so the peak of a blurred curve is taken.
THRESHOLD_BLUR = 0.04
LEAST_SELECTED_FOR_PURITY = 20
# The paper's voter selects this share of its unlabelled sources, and finds 64% of labelled AGN.
FIELD_SELECTED_SHARE = paper.N_CANDIDATES / paper.N_UNLABELLED
FIELD_AGN_SHARE = FIELD_SELECTED_SHARE / paper.VOTER_RECALL
MAX_LOG_TILT = 20.0


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """Return the score that maximises F1 over all the views, of shape (views, rows)."""
    f1 = []
    for threshold in SCORE_GRID:
        selected = np.nan_to_num(expit((scores - threshold) / THRESHOLD_BLUR))
        f1.append(np.mean(2 * selected @ labels / (selected.sum(axis=1) + labels.sum())))
    return float(SCORE_GRID[np.argmax(f1)])


def field_weights(sample: Sample, score: np.ndarray, agn_share: float | None = None) -> np.ndarray:
    """Weight labelled sources so that they stand for those that the model will be asked about.

    The North Ecliptic Pole field is the labelled sample itself, plus unlabelled sources that are
    fainter, less often selected and less often AGN (`agn_share`) by the paper's counts. Of another
    survey nothing is known but `agn_share`, and without that the weights are equal.
    """
    if agn_share is not None and not 0 < agn_share < 1:
        raise InputError(f"The AGN share must be between 0 and 1, not {agn_share}.")
    is_agn = sample.labels == 1
    if not sample.is_nep:
        share = agn_share or is_agn.mean()
        return np.where(is_agn, share / is_agn.mean(), (1 - share) / (1 - is_agn.mean()))
    score = np.nan_to_num(score)
    is_selected = score >= np.quantile(score, 1 - paper.VOTER_SELECTED_SHARE)
    cells = 2 * is_selected + (sample.magnitude("n2") > paper.FAINT_N2)
    cell_shares = np.outer(
        [1 - FIELD_SELECTED_SHARE, FIELD_SELECTED_SHARE],
        [1 - paper.CANDIDATES_FAINT_SHARE, paper.CANDIDATES_FAINT_SHARE],
    )
    unlabelled = _rake(cells, cell_shares, is_agn, agn_share or FIELD_AGN_SHARE)
    weights = unlabelled * paper.N_UNLABELLED + paper.N_LABELLED / len(sample)
    return weights / weights.mean()


def _rake(
    cells: np.ndarray, cell_shares: np.ndarray, is_agn: np.ndarray, agn_share: float
) -> np.ndarray:
    """Give each cell its share, and scale the odds of an AGN alike in all until they have theirs."""

    def weights(log_tilt: float) -> np.ndarray:
        tilted = np.exp(log_tilt * is_agn)
        shares = tilted * cell_shares.ravel()[cells] / np.bincount(cells, tilted)[cells]
        return shares / shares.sum()

    def excess(log_tilt: float) -> float:
        return weights(log_tilt)[is_agn].sum() - agn_share

    # A cell that holds one class alone can put the share out of reach.
    if excess(-MAX_LOG_TILT) >= 0 or excess(MAX_LOG_TILT) <= 0:
        one_cell = np.zeros_like(cells)
        return _rake(one_cell, np.ones(1), is_agn, np.clip(agn_share, 1e-6, 1 - 1e-6))
    return weights(brentq(excess, -MAX_LOG_TILT, MAX_LOG_TILT))


def decision_arrays(
    sample: Sample, scores: np.ndarray, threshold: float, agn_share: float | None = None
) -> dict[str, np.ndarray]:
    """Return what `NEPClassifier` needs to act on scores, from held-out ones of each view."""
    labels = np.broadcast_to(sample.labels, scores.shape)
    weights = np.array([field_weights(sample, score, agn_share) for score in scores])
    answered = ~np.isnan(scores)
    platt = LogisticRegression(C=100).fit(
        log_odds(scores[answered])[:, None], labels[answered], weights[answered]
    )
    is_agn = sample.labels == 1
    n_selected = np.array([(scores >= least).sum(axis=1) for least in SCORE_GRID]).T
    n_found = np.array([(scores[:, is_agn] >= least).sum(axis=1) for least in SCORE_GRID]).T
    enough = np.where(n_selected >= LEAST_SELECTED_FOR_PURITY, n_selected, np.nan)
    return {
        "threshold": np.array(threshold),
        "calibration": np.array([platt.coef_[0, 0], platt.intercept_[0]]),
        "operating_scores": SCORE_GRID,
        "operating_purity": n_found / enough,
        "operating_completeness": n_found / is_agn.sum(),
    }
