"""The one answer, `is_agn`: the first method that applies to a source decides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vo_agn.classifiers.gates import first_reason
from vo_agn.columns import NULL_CODE, Status
from vo_agn.columns.verdict import Method

RELIABILITY = {
    Method.ASSEF2018_R90: 0.90,  # Assef et al. 2018
    Method.MATEOS2012: 0.70,
    Method.LEE2007: 0.73,  # on the training sample of Poliszczuk et al. 2021
}


class Opinion(NamedTuple):
    """What one method says, and for which sources."""

    method: Method
    applies: np.ndarray
    is_agn: np.ndarray | int
    p_is_agn: np.ndarray | float


def cut_opinion(method: Method, passes: np.ndarray, purity: float | None) -> Opinion:
    """Let a cut speak for the sources that pass it, unless it is less reliable than `purity`."""
    reliability = RELIABILITY[method]
    return Opinion(method, passes & (reliability >= (purity or 0)), 1, reliability)


def decide(opinions: Sequence[Opinion], reason: np.ndarray) -> dict[str, np.ndarray]:
    """Return the verdict's columns. `reason` is the status of a source that no opinion covers."""
    is_agn = np.full(len(reason), NULL_CODE, np.int8)
    p_is_agn = np.full(len(reason), np.nan, np.float32)
    method = np.full(len(reason), NULL_CODE, np.int16)
    for opinion in reversed(opinions):
        rows = np.flatnonzero(opinion.applies)
        method[rows] = opinion.method
        is_agn[rows] = np.broadcast_to(opinion.is_agn, len(reason))[rows]
        p_is_agn[rows] = np.broadcast_to(opinion.p_is_agn, len(reason))[rows]
    return {
        "is_agn": is_agn,
        "p_is_agn": p_is_agn,
        "is_agn_method": method,
        "is_agn_status": first_reason((method != NULL_CODE, Status.OK), (method < 0, reason)),
    }
