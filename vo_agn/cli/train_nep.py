"""``vo-agn train nep``."""

import argparse

from vo_agn.atomic import check_writable


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", metavar="FILE", help="labelled sources (default: download the paper's)"
    )
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to write")
    parser.add_argument(
        "--label", metavar="COLUMN", default="Y", help="1 for an AGN, 0 otherwise (default: Y)"
    )
    parser.add_argument(
        "--agn", metavar="A,B", type=_names, help="the labels that mean an AGN, if not 1"
    )
    parser.add_argument(
        "--bands",
        metavar="A,B,C",
        type=_names,
        help="columns of magnitudes, from blue to red (default: the HSC and AKARI bands)",
    )
    parser.add_argument(
        "--agn-share",
        metavar="SHARE",
        type=float,
        help="the share of AGN among your unlabelled sources, to calibrate nep_p_agn for",
    )
    parser.add_argument(
        "--voter",
        action="store_true",
        help="train the paper's 21-member voter instead of the default model",
    )


def run(args: argparse.Namespace) -> None:
    check_writable(args.output)
    from vo_agn.training.nep.blend import train_blend
    from vo_agn.training.nep.card import summarize_model
    from vo_agn.training.nep.sample import load_sample
    from vo_agn.training.nep.voter import train_voter

    sample = load_sample(args.data, label=args.label, agn=args.agn, bands=args.bands)
    model = (train_voter if args.voter else train_blend)(sample, agn_share=args.agn_share)
    model.save(args.output)
    print(summarize_model(model))
    print(f"Wrote {args.output}")
