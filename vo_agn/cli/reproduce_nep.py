"""``vo-agn reproduce nep``."""

import argparse

EFFORT_OPTIONS = {
    "search": "tune anew, with N draws per model; resumes in the same FOLDER",
    "repeats": "of 5-fold cross-validation (default: 3; 20 gives the paper's 100 splits)",
    "trees": "in each forest (default: 500); fewer give a quick, rough run",
    "jobs": "processes (default: one per core)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", metavar="FILE", help="the authors' training sample (default: download it)"
    )
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", required=True, help="for the tables and figures"
    )
    for name, meaning in EFFORT_OPTIONS.items():
        parser.add_argument(f"--{name}", metavar="N", type=int, help=meaning)


def run(args: argparse.Namespace) -> None:
    from vo_agn.training.nep.reproduction import Effort, reproduce

    given = {name: value for name in EFFORT_OPTIONS if (value := getattr(args, name)) is not None}
    print(reproduce(args.output, args.data, effort=Effort(**given)))
