"""A real DaCHS on loopback, over a private PostgreSQL cluster. The benchmarks use it too."""

import grp
import io
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
import requests
from astropy.table import Table

from tests.support.needs import SHARED_DATA, need

SQL_TYPES = {"f4": "real", "f8": "double precision", "i2": "smallint", "i4": "integer"}
SQL_TYPES |= {"i8": "bigint", "b1": "smallint", "i1": "smallint"}
# ADQL reserves these, so DaCHS wants them delimited.
RESERVED = {"size", "value", "distance", "area", "position", "count", "date"}

SETTINGS = """[general]
rootDir: {folder}/gavo
group: {group}
sendmail:
[web]
bindAddress: 127.0.0.1
serverPort: {port}
serverURL: http://127.0.0.1:{port}
user: {user}
"""
RESOURCE = """<resource schema="{schema}">
<meta name="title">{schema}</meta><meta name="description">Rows for a test</meta>
<meta name="creationDate">2027-01-01T00:00:00Z</meta><meta name="subject">testing</meta>
<table id="{table}" onDisk="True" adql="True" mixin="//scs#q3cindex">{columns}</table>
<data id="import"><make table="{table}"/></data>
</resource>"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def postgres_programs():
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


def is_installed():
    return bool(shutil.which("dachs") and postgres_programs())


def _column_xml(column, ucd):
    sql_type = SQL_TYPES.get(column.dtype.str[1:], "text")
    name = f"quoted/{column.name}" if column.name.lower() in RESERVED else column.name
    null = '<values nullLiteral="-32768"/>' if "int" in sql_type else ""
    unit = "deg" if ucd else str(column.unit or "")
    return (
        f'<column name={quoteattr(name)} type="{sql_type}" ucd="{ucd}" unit="{unit}" '
        f'description="-">{null}</column>'
    )


def _csv_bytes(table):
    def array(column):
        values = np.asarray(column)
        values = values.astype("i2") if values.dtype == bool else values
        return pa.array(values, mask=np.ma.getmaskarray(column))

    stream = io.BytesIO()
    pyarrow.csv.write_csv(pa.table({c.name: array(c) for c in table.itercols()}), stream)
    return stream.getvalue()


class DaCHS:
    """A context manager; `url` is the TAP endpoint."""

    def __init__(self):
        # PostgreSQL will not run as root, and its socket's path must be short.
        self.account = pwd.getpwnam("postgres") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self.folder = Path(tempfile.mkdtemp(prefix="dachs-", dir="/tmp"))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/tap"

    def run(self, *words, feed=None, check=True):
        as_owner = {"user": self.account.pw_uid, "group": self.account.pw_gid, "extra_groups": []}
        environment = {
            "PATH": f"{postgres_programs()}:/usr/bin:/bin",
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "PGHOST": str(self.folder),
            "GAVOSETTINGS": str(self.folder / "gavo.rc"),
        }
        # A file, because the daemons would hold a pipe open.
        with tempfile.TemporaryFile() as log:
            done = subprocess.run(
                [str(word) for word in words],
                input=feed or b"",
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=environment,
                **(as_owner if os.getuid() == 0 else {}),
            )
            log.seek(0)
            output = log.read().decode(errors="replace")
        assert done.returncode == 0 or not check, f"{words} failed:\n{output}"
        return output

    def _hand_over(self, folder):
        for path in [folder, *folder.rglob("*")]:
            os.chown(path, self.account.pw_uid, self.account.pw_gid)

    def _start_database(self):
        cluster = self.folder / "pg"
        self.run("initdb", "-D", cluster, "-E", "UTF8", "--locale=C", "--no-sync", "-A", "trust")
        options = f"-c listen_addresses= -c fsync=off -k {self.folder}"
        self.run("pg_ctl", "-D", cluster, "-l", self.folder / "pg.log", "-o", options, "start")
        self.run("createdb", "-E", "UTF8", "-T", "template0", "gavo")
        self.run("dachs", "init", "-d", f"host='{self.folder}' port=5432 dbname=gavo")

    def _wait_until_up(self):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                return requests.get(f"{self.url}/availability", timeout=60).raise_for_status()
            except requests.RequestException:
                time.sleep(0.2)
        raise AssertionError("DaCHS did not come up")

    def __enter__(self):
        group = grp.getgrgid(self.account.pw_gid).gr_name
        (self.folder / "gavo.rc").write_text(
            SETTINGS.format(
                folder=self.folder, group=group, port=self.port, user=self.account.pw_name
            )
        )
        self._hand_over(self.folder)
        try:
            self._start_database()
            self.run("dachs", "serve", "start")
            self._wait_until_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.run("dachs", "serve", "stop", check=False)
        self.run("pg_ctl", "-D", self.folder / "pg", "-m", "immediate", "stop", check=False)
        shutil.rmtree(self.folder, ignore_errors=True)

    def import_resource(self, folder):
        """Import the `q.rd` in `folder`, whose name must be the resource's."""
        home = self.folder / "gavo" / "inputs" / Path(folder).name
        shutil.copytree(folder, home, dirs_exist_ok=True)
        self._hand_over(home)
        return self.run("dachs", "imp", f"{home.name}/q")

    def load(self, name, table, ra="ra", dec="dec"):
        """Serve `table` as `name` (a new schema, a dot, a table), and return ``URL#name``."""
        schema, table_name = name.split(".")
        # A running DaCHS would go on serving the earlier table's columns.
        assert not (self.folder / "gavo" / "inputs" / schema).exists(), f"{schema} is taken"
        ucds = {ra: "pos.eq.ra;meta.main", dec: "pos.eq.dec;meta.main"}
        columns = "\n".join(_column_xml(c, ucds.get(c.name, "")) for c in table.itercols())
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, schema)
            folder.mkdir()
            text = RESOURCE.format(schema=schema, table=table_name, columns=columns)
            (folder / "q.rd").write_text(text)
            self.import_resource(folder)
        # PostgreSQL's own loader is far quicker than a DaCHS grammar.
        steps = (f"COPY {name} FROM STDIN CSV HEADER", f"CLUSTER {name}", f"ANALYZE {name}")
        commands = [f"--command={step}" for step in steps]
        self.run("psql", "-v", "ON_ERROR_STOP=1", "gavo", *commands, feed=_csv_bytes(table))
        return f"{self.url}#{name}"


def read_sky(name):
    """Read a real table without vo_agn's own readers."""
    text_columns = {"cc_flags": str}
    return Table.read(SHARED_DATA / "sky" / name, format="ascii.csv", converters=text_columns)


@pytest.fixture(scope="session")
def dachs():
    need(is_installed(), "DaCHS (Debian's python3-gavo, postgresql, q3c and pgsphere)")
    need(SHARED_DATA.is_dir(), "the real data in ../shared/data")
    with DaCHS() as service:
        service.load("sky.allwise", read_sky("allwise.csv"))
        service.load("sloan.sdss", read_sky("sdss.csv"))
        yield service
