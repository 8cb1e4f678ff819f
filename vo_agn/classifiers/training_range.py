"""The colours that a five-class model has seen, as a grid of cells that are in or out."""

import numpy as np

from vo_agn.classifiers.inputs import R_W1, W2_W3, Colours

# W1-W2, W2-W3 and g-r. The outermost cells hold everything beyond, and are always out.
GRID_START = np.array([-1.5, -3.0, -0.5], np.float32)[:, None]
GRID_STEP = np.array([0.05, 0.125, 0.04], np.float32)[:, None]
GRID_SHAPE = (84, 80, 64)


def cells_of(colours: Colours) -> tuple[np.ndarray, ...]:
    """Return each source's cell along the three axes."""
    position = (colours.values[:R_W1] - GRID_START) / GRID_STEP
    last = np.array(GRID_SHAPE, np.float32)[:, None] - 1
    return tuple(np.minimum(np.fmax(position, 0), last).astype(np.intp))


class TrainingRange:
    """Says whether a model was trained on galaxies of about a source's colours."""

    def __init__(self, occupied: np.ndarray) -> None:
        # A limit is in range if some W2-W3 below it is.
        below = np.logical_or.accumulate(occupied, axis=W2_W3)
        self._inside = np.stack([occupied, below])

    def contains(self, colours: Colours) -> np.ndarray:
        """Say which sources are in range."""
        return self._inside[(colours.w3_is_limit.astype(np.intp), *cells_of(colours))]
