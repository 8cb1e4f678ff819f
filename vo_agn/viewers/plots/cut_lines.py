"""The outlines of the colour cuts, taken from the classifiers so that the two cannot differ."""

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from vo_agn.classifiers.cuts import outline
from vo_agn.classifiers.kinds import W1_W2_TO_APERTURE, W2_W3_TO_APERTURE
from vo_agn.columns.verdict import WiseKind

# The Assef cuts depend on W2 as well, so they have no fixed outline in this plane.
_WISE_CUTS = {
    "stern2012": ("Stern 2012", ":"),
    "jarrett2011": ("Jarrett 2011", "-."),
    "mateos2012": ("Mateos 2012", "-"),
    "hviding2022": ("Hviding 2022", "--"),
}
_STYLE = {"color": "0.1", "linewidth": 0.8, "zorder": 3, "scalex": False, "scaley": False}
# Open sides of a cut are closed this far out, beyond any view.
_FAR_MAG = 200.0
_TO_APERTURE = [
    conversion.offset[WiseKind.PROFILE] for conversion in (W2_W3_TO_APERTURE, W1_W2_TO_APERTURE)
]


def draw_wise_cuts(ax: Axes, *, aperture: bool) -> tuple[Line2D, ...]:
    """Outline the cuts in W2−W3 and W1−W2. They are defined in profile-fit colours."""
    window = (-_FAR_MAG, _FAR_MAG)
    lines = []
    for name, (label, dashes) in _WISE_CUTS.items():
        corners = outline(name, window, window) + (_TO_APERTURE if aperture else 0)
        lines += ax.plot(*corners.T, label=label, linestyle=dashes, **_STYLE)
    return tuple(lines)


def draw_lee_cut(ax: Axes) -> tuple[Line2D, ...]:
    """Outline the quadrant where S7−S11 and N2−N4 are both positive."""
    corner = [0, 0, _FAR_MAG], [_FAR_MAG, 0, 0]
    return tuple(ax.plot(*corner, label="Lee 2007", linestyle="--", **_STYLE))
