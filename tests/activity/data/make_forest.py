"""Make forest.sav and forest_expected.npz, from simulated galaxies.

The dump has the structure of the forest of Daoutis et al. 2023, with fewer trees. Run this in
this folder with scikit-learn 1.2.2, joblib 1.2.0, pandas and NumPy 1.
"""

import warnings

import joblib
import numpy as np
import pandas as pd
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier

CENTRES = [(0.1, 2.9, 0.6), (0.3, 2.6, 0.85), (0, 1.6, 0.9), (0.1, 2.7, 0.8), (-0.04, 0.6, 0.85)]


def simulate(rng, n):
    """Return W1, W2, W3, g and r to a millimagnitude, their colours, and classes."""
    labels = rng.integers(5, size=n)
    w1_w2, w2_w3, g_r = (np.array(CENTRES)[labels] + rng.normal(0, (0.06, 0.3, 0.06), (n, 3))).T
    w2, r = rng.uniform(11, 14, n), rng.uniform(17, 19, n)
    mags = np.column_stack([w2 + w1_w2, w2, w2 - w2_w3, r + g_r, r]).round(3)
    colours = pd.DataFrame(mags[:, [0, 1, 3]] - mags[:, [1, 2, 4]], columns=["a", "b", "c"])
    return mags, colours, labels.astype(float)


if __name__ == "__main__":
    assert sklearn.__version__ == "1.2.2"
    warnings.simplefilter("ignore", FutureWarning)
    rng = np.random.default_rng(0)
    forest = RandomForestClassifier(
        n_estimators=6,
        max_depth=17,
        max_leaf_nodes=30,
        max_samples=0.6,
        max_features="auto",
        class_weight="balanced_subsample",
        random_state=0,
    ).fit(*simulate(rng, 1500)[1:])
    calibrated = CalibratedClassifierCV(forest, cv="prefit", method="sigmoid")
    calibrated.fit(*simulate(rng, 1000)[1:])
    joblib.dump(calibrated, "forest.sav")
    mags, colours, _ = simulate(rng, 400)
    np.savez_compressed("forest_expected.npz", mags=mags, p=calibrated.predict_proba(colours))
