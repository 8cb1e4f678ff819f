"""A randomised search for hyperparameters, which runs in parallel and can be resumed."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import loguniform, randint, uniform
from sklearn.base import clone
from sklearn.model_selection import ParameterSampler

from vo_agn import progress
from vo_agn.atomic import atomic_path
from vo_agn.exceptions import InputError
from vo_agn.training.toolkit.base import BinaryClassifier
from vo_agn.training.toolkit.metrics import evaluate
from vo_agn.training.toolkit.models import FuzzyClassifier

# The ranges of Poliszczuk et al. 2021. `uniform` takes a start and a width.
SEARCH_SPACES: dict[str, dict[str, Any]] = {
    "logistic": {"C": loguniform(1, 1000), "l1_ratio": [0, 1]},
    "svm": {"C": loguniform(1, 1000), "gamma": loguniform(1e-4, 1e-2)},
    "xgboost": {
        "learning_rate": uniform(0.01, 0.09),
        "max_depth": randint(2, 11),
        "min_child_weight": randint(1, 11),
        "gamma": uniform(0.5, 4.5),
        "subsample": uniform(0.5, 0.5),
        "colsample_bytree": uniform(0.8, 0.2),
        "reg_lambda": uniform(1, 3),
        "reg_alpha": uniform(0, 2),
    },
}


class RandomSearch(BinaryClassifier):
    """Tune a `FuzzyClassifier` for mean F1 over shuffled 80/20 splits, then refit it.

    Parameters
    ----------
    estimator
        The model to tune; by default an SVM.
    space
        A list or a SciPy distribution per hyperparameter; by default the paper's for that kind.
    n_draws, n_splits
        How many settings to try, and on how many splits each.
    journal
        A folder that keeps each finished draw. A later search of the same data and model, which
        may be longer, takes them from there.
    n_jobs
        How many draws to score at once.
    random_state
        Fixes the draws and the splits. Only a search with a fixed one can resume.

    Attributes
    ----------
    results_
        For each draw, its ``parameters`` and its five metrics with their spreads.
    best_params_, best_estimator_
        The best hyperparameters, and the model fitted with them on all rows.
    """

    def __init__(
        self,
        estimator: FuzzyClassifier | None = None,
        *,
        space: Mapping[str, Any] | None = None,
        n_draws: int = 1000,
        n_splits: int = 100,
        journal: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.n_draws = n_draws
        self.n_splits = n_splits
        self.journal = journal
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, errors: ArrayLike | None = None) -> Self:
        """Score every draw, and refit with the best."""
        data = (*self._training_rows(X, y), None if errors is None else np.asarray(errors))
        estimator = self.estimator or FuzzyClassifier()
        space = self.space or SEARCH_SPACES.get(estimator.kind)
        if not space or self.n_draws < 1:
            raise InputError(f"Tuning {estimator.kind} needs a space and at least one draw.")
        draws = ParameterSampler(dict(space), self.n_draws, random_state=self.random_state)
        models = [clone(estimator).set_params(parameters=draw) for draw in draws]
        jobs = (joblib.delayed(self._scores)(model, *data) for model in models)
        self.results_: list[dict[str, Any]] = []
        with progress.task(f"Tuning {estimator.kind}", len(models)) as advance:
            for scores in joblib.Parallel(self.n_jobs, return_as="generator")(jobs):
                parameters = models[len(self.results_)].parameters
                self.results_.append({"parameters": parameters, **scores})
                advance()
        best = models[np.argmax([result["f1"] for result in self.results_])]
        self.best_params_, self.best_estimator_ = best.parameters, best.fit(*data)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the best model's score, which is positive for an AGN."""
        features = self._new_rows(X)
        return self.best_estimator_.decision_function(features)

    def _scores(
        self, model: FuzzyClassifier, X: np.ndarray, y: np.ndarray, errors: np.ndarray | None
    ) -> dict[str, float]:
        options = {"errors": errors, "n_splits": self.n_splits, "random_state": self.random_state}
        if self.journal is None:
            return evaluate(model, X, y, **options)
        entry = Path(self.journal) / f"{joblib.hash((model.get_params(), X, y, options))}.json"
        if not entry.exists():
            scores = evaluate(model, X, y, **options)
            entry.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(entry) as scratch:
                scratch.write_text(json.dumps(scores))
        return json.loads(entry.read_text())
