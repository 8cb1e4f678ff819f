"""A real DaCHS on loopback."""
