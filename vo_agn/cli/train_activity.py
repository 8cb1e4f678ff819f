"""``vo-agn train activity``."""

import argparse

from vo_agn.atomic import check_writable


def add_data_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        metavar="FILE",
        help="galaxies with photometry, and a column 'label' or emission lines "
        "(default: assemble the paper's from SkyServer and AllWISE)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to write")
    parser.add_argument(
        "--evaluate",
        action="store_true",
        help="also print a model card's tables, by nested cross-validation (a few minutes)",
    )


def run(args: argparse.Namespace) -> None:
    check_writable(args.output)
    from vo_agn.training.activity.evaluation import evaluate
    from vo_agn.training.activity.sample import load_sample
    from vo_agn.training.activity.tables import as_markdown
    from vo_agn.training.activity.train import fit_model, summarize_model

    sample = load_sample(args.data)
    model = fit_model(sample)
    model.save(args.output)
    print(summarize_model(model))
    print(f"Wrote {args.output}")
    if args.evaluate:
        print(f"\n{as_markdown(evaluate(sample))}")
