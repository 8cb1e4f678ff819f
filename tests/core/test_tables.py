import numpy as np
import pytest
from astropy.table import Table

import vo_agn
from tests.support.archives import assert_same_rows
from vo_agn import InputError, classify_table


@pytest.fixture
def galaxies():
    return Table(
        {
            "w1": [14.0, 13.0, 12.5],
            "w2": [13.8, 11.9, 12.55],
            "w3": [10.2, 8.9, 12.0],
            "g": [16.5, 17.0, 15.9],
            "r": [16.0, 16.3, 15.05],
        }
    )


def test_input_columns_are_kept_and_the_input_is_untouched(galaxies):
    galaxies["activity"] = ["mine", "yours", "theirs"]
    galaxies["activity_input"] = [1, 2, 3]
    galaxies["ra"], galaxies["dec"] = [180.0, 181.0, 182.0], [30.0, 31.0, 32.0]
    before = galaxies.copy()

    table = classify_table(galaxies)
    assert table["activity_input"].tolist() == [1, 2, 3]
    assert table["activity_input_input"].tolist() == ["mine", "yours", "theirs"]
    assert "ra_input" not in table.colnames
    assert table["activity"].tolist() == ["sf", "agn", "passive"]

    for name in ("w1", "ra", "w1_mag"):
        table[name][0] = 0
    assert_same_rows(galaxies, before)


def test_nearness_is_assumed_only_without_a_redshift_column(galaxies):
    assumed = classify_table(galaxies)
    assert set(assumed["redshift_kind"]) == {"assumed"}
    assert "assumed to be nearby" in vo_agn.summarize(assumed)
    assert "no positions" in vo_agn.summarize(assumed)

    galaxies["redshift"] = [np.nan, 0.5, 0.03]
    statuses = classify_table(galaxies)["activity_status"].tolist()
    assert statuses == ["redshift_unknown", "redshift_too_high", "ok"]


@pytest.mark.parametrize("suffix", ["vot", "csv"])
def test_a_result_classified_again_is_unchanged(local_sky, tmp_path, suffix):
    result = vo_agn.classify_region(180, 2, 2)
    vo_agn.write(result, tmp_path / f"result.{suffix}")
    assert_same_rows(classify_table(tmp_path / f"result.{suffix}"), result)


def test_a_result_without_redshifts_is_not_assumed_nearby_the_second_time(galaxies):
    galaxies["redshift"] = np.nan
    assert classify_table(classify_table(galaxies))["activity"].mask.all()


def test_a_table_without_photometry_is_refused():
    with pytest.raises(InputError, match=r"ra, dec.*classify_targets"):
        classify_table(Table({"ra": [1.0], "dec": [2.0]}))


@pytest.mark.parametrize("suffix", ["parquet", "vot", "fits", "csv"])
def test_streaming_gives_the_same_table(galaxies, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("vo_agn.core.tables.CHUNK_ROWS", 4)
    rows = galaxies[np.arange(11) % 3]
    # Only the last chunk shows that this column differs from the result's.
    rows["redshift"] = [0.03] * 10 + [-9999.0]
    rows.write(tmp_path / "in.parquet")
    vo_agn.write(classify_table(rows), tmp_path / f"whole.{suffix}")

    summary = classify_table(tmp_path / "in.parquet", output=tmp_path / f"streamed.{suffix}")

    streamed = vo_agn.read(tmp_path / f"streamed.{suffix}")
    assert_same_rows(streamed, vo_agn.read(tmp_path / f"whole.{suffix}"))
    assert streamed["redshift_input"][10] == -9999 and summary.rows == 11
