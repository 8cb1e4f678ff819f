"""Building, training and validating what the SED check bundles."""
