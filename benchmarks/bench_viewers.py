"""Plots, the report and SAMP, on a simulated result."""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure
from pyvo import samp

import vo_agn
from benchmarks.harness import Case
from vo_agn.demo import simulate_sky, simulated_archives
from vo_agn.sky.cone import Cone
from vo_agn.viewers import plots
from vo_agn.viewers.report import write_report

ROWS = {"small": 100_000, "large": 1_000_000}
ROWS_SENT = {"small": 2_000, "large": 10_000}
# A hub and a viewer that says yes at once, so that only the sender is timed.
DESK = """
import sys
from tests.support.desk_clients import clients, running_hub
with running_hub(), clients() as join:
    join("viewer")
    open(sys.argv[1], "w").close()
    sys.stdin.read()
"""


def simulated_result(rows: int) -> Table:
    """Classify a simulated cone that holds about this many sources."""
    cone = Cone(270.0, 66.56, 2.5)
    with simulated_archives(simulate_sky(cone, n_objects=round(rows / 0.95))):
        return vo_agn.classify_region(cone.ra_deg, cone.dec_deg, cone.radius_deg, cache=False)


def _saved(draw) -> None:
    figure = Figure((5.6, 4.6), layout="constrained")
    draw(figure.add_subplot())
    figure.savefig(io.BytesIO(), format="png", dpi=140)


def _scatter(table: Table, x, y, ax) -> None:
    null, agn = table["is_agn"].mask, table["is_agn"].filled(False)
    for rows in (null, ~null & ~agn, agn):
        ax.scatter(np.ma.asarray(x)[rows], np.ma.asarray(y)[rows], s=2, linewidths=0)


@contextmanager
def _desk(folder: Path) -> Iterator[None]:
    previous = os.environ.copy()
    os.environ.update(
        SAMP_HUB=f"std-lockurl:{(folder / 'lock').as_uri()}", VO_AGN_CACHE=str(folder)
    )
    ready = folder / "ready"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    try:
        command = [sys.executable, "-c", DESK, ready]
        with subprocess.Popen(command, cwd=Path(__file__).parents[1], **options) as desk:
            while not ready.exists() and desk.poll() is None:
                time.sleep(0.1)
            yield
    finally:
        os.environ.clear()
        os.environ.update(previous)


def _send_with_pyvo(table: Table) -> None:
    samp.conf.use_internet = False
    plain = Table(table, meta={}, copy=False)
    with samp.connection(addr="127.0.0.1") as connection:
        samp.send_table_to(connection, plain, client_name="viewer")


def cases(scale: str) -> Iterator[Case]:
    table = simulated_result(ROWS[scale])
    size = f"{len(table):,} rows"
    yield Case(
        f"Sky plot of {size}",
        "plots.sky",
        lambda: _saved(lambda ax: plots.sky(table, ax)),
        {
            "matplotlib scatter": lambda: _saved(
                lambda ax: _scatter(table, table["ra"], table["dec"], ax)
            )
        },
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield Case(
            f"Report of {size}", "write_report", lambda: write_report(table, folder / "r.html")
        )
        part = table[: ROWS_SENT[scale]]
        with _desk(folder):
            yield Case(
                f"Send {len(part):,} rows over SAMP",
                "broadcast",
                lambda: vo_agn.broadcast(part),
                {"pyvo send_table_to": lambda: _send_with_pyvo(part)},
            )
