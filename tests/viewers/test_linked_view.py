import numpy as np
import pytest

from tests.support.desk_clients import LOAD, OK
from vo_agn import InputError, LinkedView, ServiceError

HIGHLIGHT, SELECT = "table.highlight.row", "table.select.rowList"
POINT, SCRIPT = "coord.pointAt.sky", "script.aladin.send"


@pytest.fixture
def viewer(join):
    return join("Aladin", dict.fromkeys([LOAD, HIGHLIGHT, SELECT, POINT, SCRIPT], OK))


@pytest.fixture
def view(viewer, result):
    with LinkedView(result[:300]) as view:
        yield view


def test_the_agn_are_selected_and_the_cone_is_shown(view, viewer):
    agn = [str(n) for n, flag in enumerate(view.table["is_agn"].tolist()) if flag is True]
    assert agn and viewer.next(SELECT)["row-list"] == agn
    region, centre = view.table.meta["region"], viewer.next(POINT)
    assert (float(centre["ra"]), float(centre["dec"])) == pytest.approx(
        (region["ra"], region["dec"])
    )
    assert "draw yellow line(" in viewer.received(SCRIPT)[-1]["script"]
    assert [mtype for mtype, _ in viewer.log[:2]] == [SCRIPT, LOAD]  # first: is it ready?
    assert "simulated" in viewer.next()["name"]


def test_python_steers_the_viewer(view, viewer):
    view.highlight(view.table[7])
    assert viewer.received(HIGHLIGHT)[-1]["row"] == "7"
    view.select(np.ma.masked_where(np.arange(300) == 1, np.arange(300) < 3))
    assert viewer.received(SELECT)[-1]["row-list"] == ["0", "2"]
    view.point_at("12:30:00", "-00:30:00")
    assert viewer.received(POINT)[-1] == {"ra": "187.5000000", "dec": "-0.5000000"}


def test_rows_of_a_slice_are_found_by_name(view, viewer, result):
    view.highlight(result[100:][0])
    assert viewer.received(HIGHLIGHT)[-1]["row"] == "100"
    view.select(result[[9, 2]])
    assert viewer.received(SELECT)[-1]["row-list"] == ["2", "9"]
    with pytest.raises(InputError, match="does not tell which rows"):
        view.highlight(result[300])


def test_rows_that_do_not_exist_are_refused(view):
    for rows in ([300], [-1], [0.5], [True, False]):
        with pytest.raises(InputError):
            view.select(rows)
    view.close()
    with pytest.raises(InputError, match="closed"):
        view.highlight(0)


def test_the_users_selection_comes_back(view, viewer):
    def send(mtype, params):
        return viewer.ask("vo_agn", mtype, params)["samp.status"]

    with pytest.raises(ServiceError, match="No viewer has sent a selection"):
        view.selection()
    ours = {"table-id": viewer.next()["table-id"]}
    assert send(SELECT, {**ours, "row-list": ["9", "4"]}) == "samp.ok"
    assert send(SELECT, {"table-id": "another", "row-list": ["1"]}) == "samp.error"
    for rows in (["300"], ["-1"], ["x"], "12", ["9" * 30]):
        assert send(SELECT, {**ours, "row-list": rows}) == "samp.error"
    assert list(view.selection(wait=60)["source_id"]) == list(view.table["source_id"][[4, 9]])
    with pytest.raises(ServiceError):
        view.selection(wait=0.05)
    assert len(view.selection()) == 2
    assert send(HIGHLIGHT, {**ours, "row": "5"}) == "samp.ok"
    assert view.highlighted["source_id"] == view.table["source_id"][5]


def test_sorting_the_original_does_not_shift_the_selection(viewer, result):
    table = result[:50].copy()
    first = table["source_id"][0]
    with LinkedView(table) as view:
        table.reverse()
        viewer.ask("vo_agn", SELECT, {"url": viewer.next()["url"], "row-list": ["0"]})
        assert list(view.selection()["source_id"]) == [first]


def test_no_client_can_read_our_environment(view, viewer):
    ours = viewer.find("vo_agn", SELECT)
    assert "client.env.get" not in viewer.samp.get_subscriptions(ours)
