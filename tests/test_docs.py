"""The manual's examples run, on the simulated sky, and its list of columns is whole."""

import re
from pathlib import Path

import pytest

import vo_agn
from vo_agn.columns import RESULT_COLUMNS
from vo_agn.columns.bands import BANDS, PHOTOMETRY_COLUMNS
from vo_agn.columns.status import STATUS_MEANINGS, Status

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    p
    for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if EXAMPLE.search(p.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {"__name__": "__main__"}
    with vo_agn.demo.simulated_archives():
        for example in EXAMPLE.findall(page.read_text()):
            exec(compile(example, page.name, "exec"), names)
    assert len(names) > 2


def test_every_column_and_status_is_described():
    text = (ROOT / "docs/columns.md").read_text()
    is_per_catalogue = re.compile(r"_(match|separation|n_candidates)$").search
    columns = [c.name for c in RESULT_COLUMNS if c not in PHOTOMETRY_COLUMNS]
    names = [*(name for name in columns if not is_per_catalogue(name)), *BANDS]

    assert [name for name in names if f"`{name}`" not in text] == []
    assert [s for s in Status if f"`{s.name.lower()}` | {STATUS_MEANINGS[s]}" not in text] == []
