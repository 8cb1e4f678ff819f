"""Fit the network, on galaxies redrawn with added noise, hidden bands and W3 limits.

What is added or hidden is chosen without looking at the class. So the network learns how errors
and limits blur the classes, and cannot learn which sample had which errors.
"""

from typing import NamedTuple

import numpy as np

from vo_agn.classifiers.inputs import R_W1, W2_W3, Colours
from vo_agn.classifiers.network import MAX_ERRORS, features_of, on_grid
from vo_agn.columns.verdict import Activity


class Recipe(NamedTuple):
    """The network's size, and how its training examples are drawn."""

    hidden: tuple[int, int] = (32, 24)
    draws_per_round: int = 100_000
    learning_rates: tuple[float, ...] = (0.01, 0.01, 0.01, 0.005, 0.003, 0.001, 0.0003)
    penalty: float = 0.05
    # Errors up to these are already in the training galaxies' own scatter.
    own_errors: tuple[float, ...] = (0.05, 0.2, 0.04)
    smoothing: tuple[float, ...] = (0.02, 0.1, 0.02, 0.1)
    share_with_limit: float = 0.2
    share_without_r_w1: float = 0.3
    # Of the draws with a limit, those made from detections, which keep rare classes possible.
    share_censored: float = 0.15


def _balanced(labels: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """Return chances of being drawn that give each class the same share."""
    counts = np.bincount(labels[eligible], minlength=len(Activity))
    # A class with no eligible galaxy falls back on all of its own.
    eligible = eligible | (counts == 0)[labels]
    chances = eligible / np.bincount(labels[eligible], minlength=len(Activity))[labels]
    return chances / chances.sum()


def _draw_rows(
    colours: Colours, labels: np.ndarray, recipe: Recipe, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return row numbers, and which draws are to have a W3 limit and to lack r-W1."""
    n = recipe.draws_per_round
    as_limit = rng.random(n) < recipe.share_with_limit
    without_r_w1 = rng.random(n) < recipe.share_without_r_w1
    detected = ~colours.w3_is_limit
    has_r_w1 = ~np.isnan(colours.values[R_W1])
    rows = np.where(
        without_r_w1,
        rng.choice(len(labels), n, p=_balanced(labels, detected)),
        rng.choice(len(labels), n, p=_balanced(labels, detected & has_r_w1)),
    )
    limits = np.flatnonzero(colours.w3_is_limit)
    if len(limits):
        is_real = as_limit & (rng.random(n) > recipe.share_censored)
        rows[is_real] = rng.choice(limits, is_real.sum())
    return rows, as_limit, without_r_w1


def draw_examples(
    colours: Colours, labels: np.ndarray, recipe: Recipe, rng: np.random.Generator
) -> tuple[Colours, np.ndarray]:
    """Return one round of training examples and their classes."""
    rows, as_limit, without_r_w1 = _draw_rows(colours, labels, recipe, rng)
    values, _, is_limit = colours.select(rows)
    own = np.array(recipe.own_errors)[:, None]
    is_noisy = rng.random(len(rows)) < 0.3
    errors = rng.random((R_W1, len(rows))) * np.where(is_noisy, MAX_ERRORS, 2 * own)
    variance = np.repeat(np.square(recipe.smoothing)[:, None], len(rows), axis=1)
    variance[:R_W1] += np.maximum(errors**2 - own**2, 0)
    values += np.sqrt(variance) * rng.standard_normal(values.shape)
    values[W2_W3] += (as_limit & ~is_limit) * rng.exponential(1.0, len(rows))
    values[R_W1, without_r_w1] = np.nan
    return Colours(values, errors, as_limit | is_limit), labels[rows]


def fit_network(
    colours: Colours, labels: np.ndarray, recipe: Recipe, seed: int
) -> list[np.ndarray]:
    """Return the layers of a network trained on these galaxies."""
    from sklearn.neural_network import MLPClassifier

    rng = np.random.default_rng(seed)
    network = MLPClassifier(
        recipe.hidden,
        alpha=recipe.penalty,
        batch_size=500,
        learning_rate_init=recipe.learning_rates[0],
        shuffle=False,
        random_state=seed,
    )
    for rate in recipe.learning_rates:
        examples, classes = draw_examples(colours, labels, recipe, rng)
        if hasattr(network, "_optimizer"):
            network._optimizer.learning_rate_init = rate
        network.partial_fit(features_of(examples).T, classes, classes=range(len(Activity)))
    pairs = zip(network.coefs_, network.intercepts_, strict=True)
    return [on_grid(np.vstack([weights, biases]).T) for weights, biases in pairs]
