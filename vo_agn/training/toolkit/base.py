"""What the toolkit's estimators share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from vo_agn.exceptions import InputError


def classes_of(labels: np.ndarray) -> np.ndarray:
    """Return the classes in order, of which there must be more than one."""
    classes = np.unique(labels)
    if len(classes) < 2:
        raise InputError(f"The labels have only one class, {classes[0]}; two are needed.")
    return classes


def rows_of(errors: ArrayLike | None, rows: np.ndarray) -> np.ndarray | None:
    """Return some rows of the errors, if there are any."""
    return None if errors is None else np.asarray(errors)[rows]


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of two classes, the second being the AGN."""

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of each row."""
        is_agn = self.decision_function(X) > 0
        return self.classes_[is_agn.astype(int)]

    def _training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        features, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        if (kind := type_of_target(labels)) != "binary":
            raise InputError(f"Only binary classification is supported. The labels are {kind}.")
        self.classes_ = classes_of(labels)
        return features, (labels == self.classes_[1]).astype(int)

    def _new_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
