"""A simulated sky, for trying vo_agn without a network. Nothing in it is a real source."""

from vo_agn.demo.sky import DEMO_CONE, simulate_at, simulate_sky, simulated_archives

__all__ = ["DEMO_CONE", "simulate_at", "simulate_sky", "simulated_archives"]
