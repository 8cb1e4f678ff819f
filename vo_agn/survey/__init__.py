"""Classify an area too large for one cone or one machine, on Dask, into a HATS catalogue."""

from vo_agn.extras import require_extra

require_extra("survey")

from vo_agn.survey.run import run_survey  # noqa: E402

__all__ = ["run_survey"]
