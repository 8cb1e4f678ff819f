"""Choose the bands and colours that best part two classes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from vo_agn.classifiers.nep.photometry import bands_and_colours
from vo_agn.exceptions import InputError
from vo_agn.training.toolkit.base import classes_of


def ks_statistics(features: np.ndarray, in_class: np.ndarray) -> np.ndarray:
    """Return each column's two-sample Kolmogorov-Smirnov statistic, leaving out NaN."""
    statistics = np.zeros(features.shape[1])
    for number, column in enumerate(features.T):
        known = ~np.isnan(column)
        first, second = np.sort(column[known & in_class]), np.sort(column[known & ~in_class])
        # Unlike scipy.stats.ks_2samp this spends nothing on a p-value, and is run in every fold.
        if len(first) and len(second):
            below = [np.searchsorted(s, column[known], "right") / len(s) for s in (first, second)]
            statistics[number] = np.abs(below[0] - below[1]).max()
    return statistics


class KSSelector(TransformerMixin, BaseEstimator):
    """Keep the magnitudes and colours with the largest Kolmogorov-Smirnov statistic.

    Parameters
    ----------
    n_features
        How many to keep, of the bands (the columns, from blue to red) and all their colours.

    Attributes
    ----------
    statistics_
        Of every band, then every colour. With more than two classes, that of the best parted one.
    selected_
        The numbers of the kept features, best first.
    """

    def __init__(self, n_features: int = 8) -> None:
        self.n_features = n_features

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Rank the features."""
        magnitudes, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        classes = classes_of(labels)
        if self.n_features < 1:
            raise InputError(f"n_features must be at least 1, not {self.n_features}.")
        features = bands_and_colours(magnitudes)
        to_part = classes[1:] if len(classes) == 2 else classes
        self.statistics_ = np.max([ks_statistics(features, labels == c) for c in to_part], axis=0)
        self.selected_ = np.argsort(-self.statistics_, kind="stable")[: self.n_features]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the kept features."""
        check_is_fitted(self)
        magnitudes = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        return bands_and_colours(magnitudes)[:, self.selected_]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Name the kept features, such as ``n2-n4``, from the names of the bands."""
        check_is_fitted(self)
        if input_features is None:
            numbered = [f"x{n}" for n in range(self.n_features_in_)]
            input_features = getattr(self, "feature_names_in_", numbered)
        bands = np.asarray(input_features, dtype=object)
        if len(bands) != self.n_features_in_:
            raise InputError("input_features should have length equal to the number of bands.")
        bluer, redder = np.triu_indices(len(bands), 1)
        return np.append(bands, bands[bluer] + "-" + bands[redder])[self.selected_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = True
        return tags
