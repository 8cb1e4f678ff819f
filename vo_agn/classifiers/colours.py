"""The bundled five-class model on bare colours, as the TAP server's ADQL functions offer it."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from vo_agn.classifiers.activity import ActivityModel
from vo_agn.classifiers.inputs import R_W1, model_inputs
from vo_agn.classifiers.model_file import bundled_model
from vo_agn.columns import Kind
from vo_agn.sources import Sources


@cache
def _model() -> ActivityModel:
    return ActivityModel(bundled_model("activity"))


def classify_colours(
    w1_w2: ArrayLike, w2_w3: ArrayLike, g_r: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Classify nearby galaxies from three colours. Only the training range gates them.

    Parameters
    ----------
    w1_w2, w2_w3
        Profile-fit colours (Vega).
    g_r
        Colour of the total light (AB).

    Returns
    -------
    activity, p_is_agn
        Codes of `Activity` and probabilities; -1 and NaN for a missing colour or outside the
        training range.
    """
    given = np.broadcast_arrays(*np.atleast_1d(w1_w2, w2_w3, g_r))
    w1, minus_w3, g = (np.clip(colour.astype(float), -99, 99).astype("f4") for colour in given)
    zero = np.zeros_like(g)
    bands = {"w1_mag": w1, "w2_mag": zero, "w3_mag": -minus_w3, "g_mag": g, "r_mag": zero}
    colours = model_inputs(Sources(len(g), bands)).colours
    colours.values[R_W1] = np.nan
    rows = np.flatnonzero(_model().training_range.contains(colours))
    prediction = _model().predict(colours.select(rows))
    activity, p_is_agn = Kind.CATEGORY.nulls(len(g)), Kind.FLOAT.nulls(len(g))
    activity[rows], p_is_agn[rows] = prediction.activity, prediction.p_is_agn
    return activity, p_is_agn
