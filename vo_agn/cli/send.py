"""vo-agn send: hand a table to TOPCAT or Aladin."""

import argparse
import sys
from collections.abc import Mapping

from vo_agn.exceptions import ServiceError


def add_hub_arguments(parser: argparse.ArgumentParser, awaited: str) -> None:
    """Add the options that say what to do when no hub is running."""
    parser.add_argument(
        "--wait", type=float, default=0, metavar="SECONDS", help=f"wait this long for {awaited}"
    )
    parser.add_argument("--start-hub", action="store_true", help="run a hub if there is none")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a result, or any other table")
    parser.add_argument(
        "--to", action="append", metavar="NAME", help="only this client, such as topcat; repeatable"
    )
    parser.add_argument("--name", help="what the viewers call the table (default: the file's name)")
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="wait this long for a viewer to confirm"
    )
    add_hub_arguments(parser, "a hub and a viewer")


def report_outcomes(outcomes: Mapping[str, str]) -> None:
    """Say how each client fared, and raise `ServiceError` unless one has the table.

    It prints to standard error, since a table may be going to standard output.
    """
    from vo_agn.viewers.samp.delivery import LOADED, describe

    if LOADED not in outcomes.values():
        raise ServiceError(f"No SAMP client confirmed the table. {describe(outcomes, '; ')}")
    print(describe(outcomes, "\n"), file=sys.stderr)


def run(args: argparse.Namespace) -> None:
    from vo_agn.viewers.samp import broadcast

    options = {name: getattr(args, name) for name in ("name", "wait", "timeout", "start_hub")}
    report_outcomes(broadcast(args.file, args.to, **options))
