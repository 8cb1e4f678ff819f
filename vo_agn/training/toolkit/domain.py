"""The region of magnitude space that a training set covers."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.covariance import EllipticEnvelope
from sklearn.utils.validation import check_is_fitted, validate_data

from vo_agn.exceptions import InputError


class EllipsoidLimit(BaseEstimator):
    """One minimum-covariance-determinant ellipsoid per class. A source inside any is in range.

    Parameters
    ----------
    contamination
        The share of training sources left outside: one number, or one per class in sorted order.
    random_state
        Fixes the search for the ellipsoids.

    Attributes
    ----------
    envelopes_
        Each class's fitted ``EllipticEnvelope``.
    limits_
        The squared Mahalanobis distance of each ellipsoid's surface.
    """

    def __init__(
        self, contamination: float | Sequence[float] = 0.05, *, random_state: Any = 0
    ) -> None:
        self.contamination = contamination
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit an ellipsoid to the magnitudes of each class."""
        magnitudes, labels = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        self.classes_ = np.unique(labels)
        if np.size(self.contamination) not in (1, len(self.classes_)):
            raise InputError(f"Give one contamination, or one for each class: {self.classes_}.")
        shares = np.broadcast_to(self.contamination, len(self.classes_))
        self.envelopes_ = [
            EllipticEnvelope(contamination=share, random_state=self.random_state).fit(
                magnitudes[labels == label]
            )
            for label, share in zip(self.classes_, shares, strict=True)
        ]
        self.limits_ = np.array([-envelope.offset_ for envelope in self.envelopes_])
        return self

    def mahalanobis(self, X: ArrayLike) -> np.ndarray:
        """Return each source's squared distance from each class, of shape (rows, classes)."""
        check_is_fitted(self)
        magnitudes = validate_data(self, X, dtype=float, reset=False)
        return np.column_stack([envelope.mahalanobis(magnitudes) for envelope in self.envelopes_])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Say which sources are inside at least one ellipsoid."""
        return (self.mahalanobis(X) - self.limits_).min(axis=1) <= 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
