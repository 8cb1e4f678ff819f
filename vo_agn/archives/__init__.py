"""The catalogues, and the ways to reach them."""
