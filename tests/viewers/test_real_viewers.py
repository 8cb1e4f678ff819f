from pathlib import Path

from tests.support.desk import run_isolated_tests
from tests.support.needs import need_program


def test_with_topcat_and_aladin(tmp_path):
    for program in ("topcat", "aladin", "jsamp", "Xvfb", "xdotool"):
        need_program(program)
    run_isolated_tests(Path(__file__).with_name("at_the_desk.py"), tmp_path / "run")
