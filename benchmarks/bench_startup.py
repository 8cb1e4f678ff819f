"""How long it takes to start."""

from collections.abc import Iterator

from benchmarks.harness import Case, command


def cases(scale: str) -> Iterator[Case]:
    """Yield the cases; they have only the small scale."""
    if scale == "small":
        peers, goals = {"import pyvo": command("python", "-c", "import pyvo")}, {"import pyvo": 2.0}
        yield Case(
            "import vo_agn", "Python", command("python", "-c", "import vo_agn"), peers, goals
        )
        yield Case(
            "vo-agn --help", "CLI", command("python", "-m", "vo_agn", "--help"), peers, goals
        )
        yield Case("vo-agn demo", "CLI", command("python", "-m", "vo_agn", "demo"))
