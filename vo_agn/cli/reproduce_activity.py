"""``vo-agn reproduce activity``."""

import argparse

from vo_agn.cli.train_activity import add_data_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", required=True, help="for the tables and figures"
    )
    parser.add_argument(
        "--agn",
        metavar="FILE|hecate",
        help="spectroscopic AGN to compare with the colour cuts on "
        "(default: HECATE's, or with --data those of the test half)",
    )


def run(args: argparse.Namespace) -> None:
    from vo_agn.training.activity.reproduction import reproduce

    print(reproduce(args.output, args.data, agn=args.agn))
    print(f"Wrote the tables, the figures and forest.npz to {args.output}")
