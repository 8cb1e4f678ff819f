"""Catalogues on TAP services."""
