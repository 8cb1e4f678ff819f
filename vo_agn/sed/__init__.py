"""The SED check."""
