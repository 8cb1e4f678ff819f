"""Draw the README's picture from the simulated sky, as overview.png."""

from matplotlib.figure import Figure

import vo_agn
from vo_agn.demo import DEMO_CONE, simulated_archives
from vo_agn.viewers import plots

with simulated_archives():
    table = vo_agn.classify_region(DEMO_CONE.ra_deg, DEMO_CONE.dec_deg, DEMO_CONE.radius_deg)

figure = Figure((10, 4.6), layout="constrained")
left, right = figure.subplots(1, 2, width_ratios=(1, 1.2))
plots.sky(table, left)
plots.wise_colours(table, right)
figure.suptitle("vo_agn on a simulated sky (no source here is real)", fontweight="bold")
figure.savefig("overview.png", dpi=100)
