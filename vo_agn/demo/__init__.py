"""A simulated sky, for trying vo_agn without a network."""
