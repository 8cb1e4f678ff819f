"""Fuzzy weights, which trust a training source less the more doubtful it is."""

import numpy as np
from numpy.typing import ArrayLike

from vo_agn.exceptions import InputError

# Keeps the most doubtful source's weight above zero (Poliszczuk et al. 2021).
DELTA = 1e-4


def error_weights(errors: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Weight each source by the sum of its magnitude errors, a row of `errors`."""
    summed, labels = np.asarray(errors, float), np.asarray(y)
    if len(summed) != len(labels) or not (np.isfinite(summed) & (summed >= 0)).all():
        raise InputError("Error weights need an error, of 0 or more, for every magnitude.")
    return _fuzzy(summed.reshape(len(labels), -1).sum(axis=1), labels)


def distance_weights(X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Weight each source by its Euclidean distance from the mean of its class."""
    features, labels = np.asarray(X, float), np.asarray(y)
    classes, codes = np.unique(labels, return_inverse=True)
    means = np.array([features[labels == label].mean(axis=0) for label in classes])
    return _fuzzy(np.linalg.norm(features - means[codes], axis=1), labels)


def _fuzzy(doubt: np.ndarray, labels: np.ndarray) -> np.ndarray:
    classes, codes = np.unique(labels, return_inverse=True)
    greatest = np.array([doubt[labels == label].max() for label in classes])
    return 1 - doubt / (greatest[codes] + DELTA)
