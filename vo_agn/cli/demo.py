"""``vo-agn demo``"""

import argparse
import sys

import vo_agn
from vo_agn.cli.options import add_model_options, add_output_options, model_options
from vo_agn.cli.output import deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command."""
    add_output_options(parser)
    add_model_options(parser)
    parser.add_argument("--serve", action="store_true", help="serve the simulated sky over TAP")
    parser.add_argument("--port", type=int, metavar="N", help="for --serve")


def _serve(port: int | None) -> None:
    from vo_agn.cli.serve import serve_and_announce
    from vo_agn.tap.server import DEFAULT_PORT

    sky, cone = vo_agn.demo.simulate_sky(), vo_agn.demo.DEMO_CONE

    def advice(url: str) -> str:
        settings = [f"  export VO_AGN_{name.upper()}='{url}#{name}'" for name in sky]
        region = f"  vo-agn region {cone.ra_deg:g} {cone.dec_deg:g} {cone.radius_deg:g}"
        return "\n".join(["This sky is simulated. To use it as an archive:", *settings, region])

    serve_and_announce(sky, DEFAULT_PORT if port is None else port, advice=advice)


def run(args: argparse.Namespace) -> None:
    """Run the real pipeline over the simulated sky, or serve that sky."""
    if args.serve:
        _serve(args.port)
        return
    cone = vo_agn.demo.DEMO_CONE
    where = (cone.ra_deg, cone.dec_deg, cone.radius_deg)
    with vo_agn.demo.simulated_archives():
        deliver(args, lambda: vo_agn.classify_region(*where, **model_options(args)))
    print(
        "\nThese sources are simulated; none is real. For the real sky:\n"
        "  vo-agn region 180 2 0.2 -o agn.vot --samp",
        file=sys.stderr if args.output == "-" else sys.stdout,
    )
