"""The hard voter and the stack."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vo_agn.training.toolkit.base import BinaryClassifier, rows_of
from vo_agn.training.toolkit.models import FuzzyClassifier, logistic_regression, model_grid


def voter_members(models: Mapping[str, FuzzyClassifier]) -> dict[str, FuzzyClassifier]:
    """Pick the paper's 21 from `model_grid`: the balanced SVMs, the forests and XGBoost."""
    prefixes = ("svm-balanced", "random_forest", "extra_trees", "xgboost")
    return {name: model for name, model in models.items() if name.startswith(prefixes)}


class _Ensemble(BinaryClassifier):
    members: Sequence[FuzzyClassifier] | None
    n_jobs: int | None

    def _fitted_members(
        self, features: np.ndarray, labels: np.ndarray, errors: ArrayLike | None
    ) -> list[FuzzyClassifier]:
        members = self.members or voter_members(model_grid()).values()
        fits = (delayed(clone(member).fit)(features, labels, errors) for member in members)
        return Parallel(self.n_jobs)(fits)


def _decisions(members: Sequence[FuzzyClassifier], features: np.ndarray) -> np.ndarray:
    return np.column_stack([member.decision_function(features) for member in members])


class HardVoter(_Ensemble):
    """Calls a source an AGN if more than half of its members do.

    Parameters
    ----------
    members
        By default the paper's 21, untuned.
    n_jobs
        How many members to fit at once.
    """

    def __init__(
        self, members: Sequence[FuzzyClassifier] | None = None, *, n_jobs: int | None = None
    ) -> None:
        self.members = members
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, errors: ArrayLike | None = None) -> Self:
        """Fit every member."""
        self.members_ = self._fitted_members(*self._training_rows(X, y), errors)
        return self

    def votes(self, X: ArrayLike) -> np.ndarray:
        """Count the members that call each source an AGN."""
        features = self._new_rows(X)
        return (_decisions(self.members_, features) > 0).sum(axis=1)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the votes beyond half."""
        return self.votes(X) - len(self.members_) / 2


class Stack(_Ensemble):
    """A logistic regression on its members' standardised out-of-fold scores.

    Parameters
    ----------
    members
        By default the paper's 21, untuned.
    parameters
        Of the regression: ``C``, and ``l1_ratio`` of 1 or 0.
    n_folds
        The folds, within the training rows, that give the scores.
    n_jobs
        How many members to fit at once.
    random_state
        Fixes the folds.
    """

    def __init__(
        self,
        members: Sequence[FuzzyClassifier] | None = None,
        *,
        parameters: Mapping[str, Any] | None = None,
        n_folds: int = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.members = members
        self.parameters = parameters
        self.n_folds = n_folds
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, errors: ArrayLike | None = None) -> Self:
        """Fit every member, and the regression."""
        features, labels = self._training_rows(X, y)
        self.members_ = self._fitted_members(features, labels, errors)
        held_out = np.empty((len(labels), len(self.members_)))
        n_folds = int(np.clip(np.bincount(labels).min(), 2, self.n_folds))
        folds = StratifiedKFold(n_folds, shuffle=True, random_state=self.random_state)
        for train, test in folds.split(features, labels):
            members = self._fitted_members(features[train], labels[train], rows_of(errors, train))
            held_out[test] = _decisions(members, features[test])
        regression = logistic_regression(random_state=0, **self.parameters or {})
        self.regression_ = make_pipeline(StandardScaler(), regression).fit(held_out, labels)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the log-odds of an AGN."""
        features = self._new_rows(X)
        return self.regression_.decision_function(_decisions(self.members_, features))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each class."""
        features = self._new_rows(X)
        return self.regression_.predict_proba(_decisions(self.members_, features))
