"""Train the North Ecliptic Pole classifiers, and reproduce Poliszczuk et al. 2021."""
