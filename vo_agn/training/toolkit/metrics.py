"""The five scores of a selection of AGN, and their spread over splits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import auc, average_precision_score, confusion_matrix, precision_recall_curve
from sklearn.model_selection import StratifiedShuffleSplit, cross_validate

METRICS = ("f1", "precision", "recall", "pr_auc", "balanced_accuracy")
TEST_SHARE = 0.2


def five_metrics(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_score: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    trapezoid: bool = False,
) -> dict[str, float]:
    """Score predictions of 0 or 1.

    PR AUC is the average precision of `y_score`, and NaN without it. With `trapezoid` it is the
    area under straight lines between the curve's points, which flatters a score with few distinct
    values. Balanced accuracy is the mean of recall and the true-negative rate. A selection of
    nothing has a precision of 0.
    """
    truth, selected = np.asarray(y_true, int), np.asarray(y_pred, int)
    counts = confusion_matrix(truth, selected, labels=[0, 1], sample_weight=sample_weight)
    (rejected, wrong), (missed, found) = counts.tolist()
    recall = _ratio(found, found + missed, np.nan)
    pr_auc = np.nan
    if y_score is not None and truth.any():
        area = _trapezoid_area if trapezoid else average_precision_score
        pr_auc = float(area(truth, y_score, sample_weight=sample_weight))
    return {
        "f1": _ratio(2 * found, 2 * found + wrong + missed, 0.0),
        "precision": _ratio(found, found + wrong, 0.0),
        "recall": recall,
        "pr_auc": pr_auc,
        "balanced_accuracy": (recall + _ratio(rejected, rejected + wrong, np.nan)) / 2,
    }


def _trapezoid_area(truth: ArrayLike, score: ArrayLike, sample_weight: ArrayLike | None) -> float:
    precision, recall, _ = precision_recall_curve(truth, score, sample_weight=sample_weight)
    return auc(recall, precision)


def _ratio(part: float, whole: float, otherwise: float) -> float:
    return part / whole if whole else otherwise


def mean_and_spread(per_split: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Return each score's mean, and its standard deviation as ``NAME_std``."""
    values = {name: [split[name] for split in per_split] for name in per_split[0]}
    means = {name: float(np.mean(scores)) for name, scores in values.items()}
    return means | {f"{name}_std": float(np.std(scores)) for name, scores in values.items()}


def shuffled_splits(n_splits: int, random_state: Any) -> StratifiedShuffleSplit:
    """Return random 80/20 splits that keep the share of each class."""
    return StratifiedShuffleSplit(n_splits, test_size=TEST_SHARE, random_state=random_state)


def score_classifier(classifier: Any, X: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """Return the five metrics of a fitted classifier, whose second class is the AGN."""
    agn = classifier.classes_[1]
    if hasattr(classifier, "decision_function"):
        score = classifier.decision_function(X)
    else:
        score = classifier.predict_proba(X)[:, 1]
    return five_metrics(np.asarray(y) == agn, classifier.predict(X) == agn, score)


def evaluate(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    errors: ArrayLike | None = None,
    n_splits: int = 100,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> dict[str, float]:
    """Fit and score `estimator` on shuffled 80/20 splits, and return `mean_and_spread`.

    `errors` are the magnitude errors, of which each fit is given its own rows.
    """
    results = cross_validate(
        estimator,
        X,
        y,
        cv=shuffled_splits(n_splits, random_state),
        scoring=score_classifier,
        params=None if errors is None else {"errors": errors},
        n_jobs=n_jobs,
        error_score="raise",
    )
    return mean_and_spread([{m: results[f"test_{m}"][k] for m in METRICS} for k in range(n_splits)])
