"""The recipe of Poliszczuk et al. 2021 as scikit-learn estimators, for any survey's bands."""
