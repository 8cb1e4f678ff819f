"""Positions, cones, tiles and the cross-match."""
