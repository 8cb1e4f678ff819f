"""``vo-agn targets FILE``"""

import argparse

import vo_agn
from vo_agn.cli.options import (
    add_archive_options,
    add_column_option,
    add_output_options,
    archive_options,
    column_map,
)
from vo_agn.cli.output import deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command."""
    parser.add_argument("file", metavar="FILE", help="a table of positions or names, or one a line")
    parser.add_argument("--radius", default="3 arcsec", help="to search (default: %(default)s)")
    add_column_option(parser)
    add_output_options(parser)
    add_archive_options(parser)


def run(args: argparse.Namespace) -> None:
    """Classify a target list."""
    options = {**archive_options(args), "columns": column_map(args)}
    deliver(args, lambda: vo_agn.classify_targets(args.file, args.radius, **options))
