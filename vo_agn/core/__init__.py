"""Fetch, match and classify."""
