"""vo-agn serve"""

import argparse
import sys
from collections.abc import Callable
from contextlib import suppress

from vo_agn.tap.server import DEFAULT_PORT, Limits, Tables, serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a table, named by its stem")
    parser.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        metavar="N",
        help="serve at http://127.0.0.1:N/tap; 0 takes a free port (default: %(default)s)",
    )
    parser.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help=f"stop a query after this long (default: {Limits.sync_seconds}, "
        f"or {Limits.async_seconds} as a job)",
    )


def _advice(url: str) -> str:
    return "Give this TAP URL to TOPCAT, STILTS or pyvo."


def serve_and_announce(
    tables: Tables, port: int, limits: Limits | None = None, advice: Callable[[str], str] = _advice
) -> None:
    """Print the service's URL once it is ready, and serve until Ctrl-C."""

    def announce(url: str) -> None:
        print(url, flush=True)
        print(f"{advice(url)}\nCtrl-C stops the service.", file=sys.stderr)

    with suppress(KeyboardInterrupt):
        serve(tables, port=port, limits=limits, on_ready=announce)


def run(args: argparse.Namespace) -> None:
    seconds = args.time_limit
    limits = None if seconds is None else Limits(sync_seconds=seconds, async_seconds=seconds)
    serve_and_announce(args.files, args.port, limits)
