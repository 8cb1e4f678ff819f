"""``vo-agn region RA DEC RADIUS``"""

import argparse

import vo_agn
from vo_agn.cli.options import add_archive_options, add_output_options, archive_options
from vo_agn.cli.output import deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command."""
    parser.add_argument("ra", metavar="RA", help="degrees, or hours as 12:30:00")
    parser.add_argument("dec", metavar="DEC", help="degrees, or -00:30:00")
    parser.add_argument("radius", metavar="RADIUS", help="degrees, or with a unit as 5arcmin")
    add_output_options(parser)
    add_archive_options(parser)


def run(args: argparse.Namespace) -> None:
    """Classify a cone."""
    options = archive_options(args)
    deliver(args, lambda: vo_agn.classify_region(args.ra, args.dec, args.radius, **options))
