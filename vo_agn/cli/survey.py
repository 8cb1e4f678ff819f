"""``vo-agn survey --cone RA DEC RADIUS -o FOLDER``"""

import argparse

from vo_agn.cli.options import add_archive_options, archive_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command."""
    area = parser.add_mutually_exclusive_group(required=True)
    area.add_argument(
        "--cone", nargs=3, metavar=("RA", "DEC", "RADIUS"), help="as for region, but of any size"
    )
    area.add_argument("--moc", metavar="FILE", help="a MOC in FITS, or in .json or .txt")
    area.add_argument("--all-sky", action="store_true", help="the whole sky")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FOLDER", help="a new folder, or one to resume"
    )
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask scheduler")
    cluster.add_argument("--workers", type=int, metavar="N", help="local processes; default: cores")
    parser.add_argument(
        "--partition-rows", type=int, metavar="N", help="most input rows in a partition"
    )
    add_archive_options(parser)


def run(args: argparse.Namespace) -> None:
    """Run or resume a survey."""
    from vo_agn.survey import run_survey

    names = ("cone", "moc", "all_sky", "scheduler", "workers", "partition_rows")
    options = {name: getattr(args, name) for name in names} | archive_options(args)
    print(f"{run_survey(args.output, **options)}\nWrote {args.output}")
