"""vo-agn listen: classify the tables that TOPCAT or Aladin send."""

import argparse
from contextlib import suppress
from functools import partial

from vo_agn.cli.options import add_archive_options, archive_options
from vo_agn.cli.send import add_hub_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--click-radius",
        metavar="RADIUS",
        help="also classify a cone around each click in Aladin, such as '3 arcmin'",
    )
    add_hub_arguments(parser, "a hub")
    add_archive_options(parser)


def run(args: argparse.Namespace) -> None:
    from vo_agn.viewers.samp.listener import listen

    with suppress(KeyboardInterrupt):  # the normal way to end it
        listen(
            click_radius=args.click_radius,
            wait=args.wait,
            start_hub=args.start_hub,
            say=partial(print, flush=True),
            **archive_options(args),
        )
