"""SAMP, plots and the HTML report."""
