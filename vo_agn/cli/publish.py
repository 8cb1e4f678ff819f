"""vo-agn publish"""

import argparse
from pathlib import Path

from vo_agn.tap.publish import publish_dachs
from vo_agn.tap.server.inputs import stem_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a result, or any other table")
    parser.add_argument(
        "--dachs", action="store_true", required=True, help="write a resource for GAVO's DaCHS"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FOLDER",
        help="the resource's folder, whose name becomes the schema (default: the file's stem)",
    )
    parser.add_argument("--name", help="the table's name (default: the file's stem)")
    parser.add_argument("--title", help="the resource's title")
    parser.add_argument("--creator", help="who made the table")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing q.rd")


def run(args: argparse.Namespace) -> None:
    folder = Path(args.output or stem_of(args.file))
    options = {name: getattr(args, name) for name in ("name", "title", "creator", "overwrite")}
    table = publish_dachs(args.file, folder, **options)
    print(f"Wrote {folder}. Put it in DaCHS's inputs folder and run:")
    print(f"  dachs imp {folder.resolve().name}/q")
    print(f"The table is then {table}.")
