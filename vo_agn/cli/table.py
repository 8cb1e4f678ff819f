"""``vo-agn table FILE``"""

import argparse
from pathlib import Path

import vo_agn
from vo_agn.cli import options
from vo_agn.cli.output import deliver, send

STREAMED_ABOVE_BYTES = 200_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command."""
    parser.add_argument("file", metavar="FILE", help="a table of photometry")
    options.add_column_option(parser)
    options.add_output_options(parser)
    options.add_model_options(parser)


def _is_large(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and path.stat().st_size > STREAMED_ABOVE_BYTES)


def run(args: argparse.Namespace) -> None:
    """Classify a file, a chunk at a time if it is large."""
    keywords = {**options.model_options(args), "columns": options.column_map(args)}
    if args.output in (None, "-") or not _is_large(Path(args.file)):
        deliver(args, lambda: vo_agn.classify_table(args.file, **keywords))
        return
    print(vo_agn.classify_table(args.file, output=args.output, **keywords))
    print(f"Wrote {args.output}")
    if args.samp:
        send(Path(args.output), args.output)
