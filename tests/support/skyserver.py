"""SkyServer on SQLite. It runs the SQL that it is sent, and answers in the recorded forms."""

import csv
import io
import json
import re
import sqlite3

import numpy as np
from astropy.coordinates import angular_separation

from tests.support.loopback import Response, Server

PHOTO_COLUMNS = ["objID", "ra", "dec", "raErr", "decErr", "type", "mode", "clean"]
PHOTO_COLUMNS += [f"modelMag{part}_{band}" for part in ("", "Err") for band in "ugriz"]
PHOTO_COLUMNS += [f"{name}_{b}" for name in ("fiberMag", "fiberMagErr", "extinction") for b in "gr"]

CONE = re.compile(r"dbo\.fGetNearbyObjEq\(([-\d.]+),([-\d.]+),([\d.]+)\)")
TARGETS = re.compile(
    r"\(VALUES (.*?)\) t\(a,d\) CROSS APPLY dbo\.fGetNearbyObjEq\(t\.a,t\.d,([\d.]+)\)"
)


def sdss_tables(rows):
    """Spread a flat table in SkyServer's names over PhotoPrimary, SpecObj and Photoz."""
    listed = {name: np.ma.asarray(rows[name]).tolist() for name in rows.colnames}
    listed["objID"] = [int(objid) for objid in listed["objID"]]

    def column(name, default=None):
        return [default if v is None else v for v in listed.get(name, [None] * len(rows))]

    defaults = {"mode": 1, "clean": 1, "type": 3, "extinction_g": 0.1, "extinction_r": 0.07}
    return {
        "PhotoPrimary": {name: column(name, defaults.get(name, -9999)) for name in PHOTO_COLUMNS},
        "SpecObj": {
            "bestObjID": listed["objID"],
            "z": column("z"),
            "zWarning": column("zWarning", 0),
            "class": column("class", "GALAXY"),
        },
        "Photoz": {"objID": [], "z": [], "zErr": [], "photoErrorClass": []},
    }


class SkyServerMock(Server):
    """`tables` maps a name to an astropy table or a dict of columns. `cap` is never marked."""

    def __init__(self, tables, cap=500_000, longest_url=None):
        super().__init__(lambda request: self.fault(request))
        self.url = f"{self.root}/dr18/SkyServerWS/SearchTools/SqlSearch"
        self.cap, self.longest_url, self.fault = cap, longest_url, self.run
        self.database = sqlite3.connect(":memory:", check_same_thread=False)
        for name, table in tables.items():
            columns = {key: np.ma.asarray(table[key]).tolist() for key in list(table.keys())}
            self.database.execute(f"CREATE TABLE {name} ({','.join(columns)})")
            marks = ",".join("?" * len(columns))
            rows = zip(*columns.values(), strict=True)
            self.database.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)

    def __exit__(self, *_):
        super().__exit__()
        self.database.close()

    def _nearby(self, centres, radius_arcmin):
        found = self.database.execute("SELECT objID, ra, dec FROM PhotoPrimary").fetchall()
        ids, ra, dec = map(np.array, zip(*found, strict=True))
        self.database.execute("DROP TABLE IF EXISTS nearby")
        self.database.execute("CREATE TABLE nearby (objID)")
        for centre in centres:
            distance = angular_separation(*np.radians(centre), np.radians(ra), np.radians(dec))
            near = ids[np.degrees(distance) * 60 <= radius_arcmin].tolist()
            self.database.executemany("INSERT INTO nearby VALUES (?)", [[one] for one in near])
        return "nearby"

    def _as_sqlite(self, sql):
        sql = CONE.sub(lambda m: self._nearby([(float(m[1]), float(m[2]))], float(m[3])), sql)
        sql = TARGETS.sub(
            lambda m: self._nearby(
                json.loads(f"[{m[1]}]".replace("(", "[").replace(")", "]")), float(m[2])
            ),
            sql,
        )
        top = re.match(r"\s*SELECT\s+TOP (\d+)", sql)
        return f"SELECT {sql[top.end() :]} LIMIT {top[1]}" if top else sql

    def run(self, request):
        if self.longest_url and len(request.target) > self.longest_url:
            return Response(b"<html>URL exceeds the configured maxQueryStringLength</html>", 400)
        try:
            cursor = self.database.execute(self._as_sqlite(request.query))
        except sqlite3.Error as error:
            complaint = {"ErrorCode": 500, "ErrorMessage": str(error)}
            return Response(json.dumps(complaint).encode(), 500)
        names, rows = [entry[0] for entry in cursor.description], cursor.fetchall()[: self.cap]
        if request.parameters["format"] == "csv":
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows([["#Table1"], names, *rows])
            return Response(text.getvalue().encode())
        document = [
            {"TableName": "Table1", "Rows": [dict(zip(names, row, strict=True)) for row in rows]},
            {"TableName": "SqlQuery", "Rows": [{"query": request.query}]},
        ]
        return Response(json.dumps(document).encode())
