"""``vo-agn object NAME``"""

import argparse

import vo_agn
from vo_agn.cli.options import add_archive_options, add_output_options, archive_options
from vo_agn.cli.output import deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command."""
    parser.add_argument("name", nargs="+", metavar="NAME", help="a name that Sesame knows")
    parser.add_argument("--radius", default="5 arcsec", help="to search (default: %(default)s)")
    add_output_options(parser)
    add_archive_options(parser)


def run(args: argparse.Namespace) -> None:
    """Classify one object."""
    options = archive_options(args)
    table = deliver(
        args, lambda: vo_agn.classify_object(" ".join(args.name), args.radius, **options)
    )
    if args.output is None:
        print(vo_agn.explain(table[0]))
