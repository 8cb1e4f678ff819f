"""A result as one HTML page that opens offline."""

from vo_agn.extras import require_extra

require_extra("plot")

from vo_agn.viewers.report.page import write_report  # noqa: E402

__all__ = ["write_report"]
