import signal
import socket
import subprocess
import sys

import pytest
from astropy.table import Table

from tests.server.support import Client
from vo_agn.cli.main import main


def test_serve_names_tables_by_their_stems_and_stops_cleanly(tmp_path):
    names = {"agn.vot": "agn", "run 2.v1.csv": '"run 2.v1"', "order.fits.gz": '"order"'}
    names["my-field.ecsv"] = "my_field"
    for number, file in enumerate(names):
        Table({"n": [number], "ra": [1.5]}).write(
            tmp_path / file, format="votable" if file.endswith("vot") else None
        )
    command = [sys.executable, "-m", "vo_agn", "serve", *names, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            found = [Client(url).column(f"SELECT n FROM {name}") for name in names.values()]
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate()[1]
    assert found == [[0], [1], [2], [3]]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a/agn.vot", "b/agn.fits", "--port", "0"], "both be the table 'agn'"),
        (["absent.vot", "--port", "0"], "absent.vot"),
        (["agn.vot", "--port", "70000"], "port"),
        (["agn.vot", "--time-limit", "0"], "positive"),
    ],
)
def test_serve_refuses_with_one_message(capsys, words, message):
    assert main(["serve", *words]) == 2
    assert message in capsys.readouterr().err


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert main(["serve", "agn.vot", "--port", port]) == 2
    assert f"port {port}" in capsys.readouterr().err
