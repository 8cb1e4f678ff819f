"""vo-agn report: write a result as one HTML page."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a result of vo-agn")
    parser.add_argument("-o", "--output", required=True, metavar="OUT.html", help="the page")
    parser.add_argument("--title", help="its heading (default: the cone)")
    parser.add_argument(
        "--max-candidates",
        type=int,
        default=argparse.SUPPRESS,
        metavar="N",
        help="list at most this many AGN, the most probable first (default: 1000)",
    )


def run(args: argparse.Namespace) -> None:
    from vo_agn.viewers.report import write_report

    options = {name: getattr(args, name) for name in ("title", "max_candidates") if name in args}
    write_report(args.file, args.output, **options)
    print(f"Wrote {args.output}")
