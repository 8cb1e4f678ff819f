import numpy as np
import pytest
from matplotlib.path import Path

from tests.activity.rows import answer
from vo_agn.classifiers import cuts

THREE_BAND = ("jarrett2011", "mateos2012", "hviding2022")


def source(w1_w2, w2_w3=3.0, w2=12.0, **more):
    return {"w1": w2 + w1_w2, "w2": w2, "w3": w2 - w2_w3, **more}


@pytest.mark.parametrize(
    ("cut", "inside", "outside"),
    [
        ("stern2012", source(0.8), source(0.799)),
        ("stern2012", source(0.8, w2=14.123), source(0.79, w2=15.0)),
        ("jarrett2011", source(0.69), source(0.67)),
        ("jarrett2011", source(1.69), source(1.71)),
        ("jarrett2011", source(1.0, 2.21), source(1.0, 2.19)),
        ("jarrett2011", source(1.0, 4.19), source(1.0, 4.21)),
        ("mateos2012", source(0.73), source(0.72)),
        ("mateos2012", source(1.74), source(1.75)),
        ("mateos2012", source(1.0, 2.09), source(1.0, 2.08)),
        ("hviding2022", source(0.56), source(0.55)),
        ("hviding2022", source(0.74, 3.8), source(0.72, 3.8)),
        ("hviding2022", source(1.0, 1.74), source(1.0, 1.73)),
        ("assef2018_r90", source(0.66, w2=9), source(0.64, w2=9)),
        ("assef2018_r90", source(0.99, w2=15.5), source(0.97, w2=15.5)),
        ("assef2013_r90", source(0.67, w2=9), source(0.655, w2=9)),
        ("assef2013_r90", source(1.15, w2=15.5), source(1.13, w2=15.5)),
        ("assef2018_c75", source(0.72), source(0.71)),
    ],
)
def test_edges_are_the_published_ones(cut, inside, outside):
    assert (answer(inside)[cut], answer(outside)[cut]) == (True, False)


@pytest.mark.parametrize(
    ("row", "null", "kept"),
    [
        (source(1.0, w3_err=None), THREE_BAND, "assef2018_r90"),
        (source(1.0, w3_err=0.3), ["mateos2012"], "jarrett2011"),
        (source(1.0, w2=15.1), ["stern2012"], "assef2018_r90"),
        (source(1.0, w2_err=0.25), ["assef2018_r90", "assef2018_c75"], "stern2012"),
        (source(1.0, w2=6.5), ["assef2018_r90", "assef2018_c75"], "mateos2012"),
    ],
)
def test_a_cut_is_null_where_it_does_not_apply(row, null, kept):
    result = answer(row)
    assert [result[cut] for cut in null] == [None] * len(null)
    assert result[kept] is True


def test_a_limit_in_w1_leaves_no_wise_cut():
    result = answer(source(1.0, w1_err=None))
    assert {result[cut] for cut in (*THREE_BAND, "stern2012", "assef2018_r90")} == {None}


def test_cuts_take_profile_fit_magnitudes_and_convert_apertures():
    apertures = {"w1mag_2": 12.62, "w2mag_2": 12.0, "w3mag_2": 10.2}
    converted = answer(apertures)
    assert (converted["assef2018_r90"], converted["jarrett2011"]) == (True, True)
    assert answer({**apertures, **source(0.2)})["assef2018_r90"] is False


def test_lee_cut():
    red = {"n2_mag": 19.0, "n4_mag": 18.5, "s7_mag": 18.0, "s11_mag": 17.5}
    assert answer(red)["lee2007"] is True
    assert answer({**red, "s11_mag": 18.1})["lee2007"] is False
    assert answer({**red, "s11_mag": 99.0})["lee2007"] is None


@pytest.mark.parametrize("name", THREE_BAND)
def test_an_outline_encloses_what_its_cut_selects(name):
    points = np.random.default_rng(0).uniform((0, -1), (6, 3), (2000, 2))
    selected = cuts.WEDGES[name].contains(*points.T)
    assert selected.any()
    assert (Path(cuts.outline(name)).contains_points(points) == selected).all()
