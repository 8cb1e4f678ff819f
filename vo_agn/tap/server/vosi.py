"""What the service says about itself: VOSI availability, capabilities and tables."""

import math
from xml.etree.ElementTree import Element

from vo_agn.tap.server.limits import Limits
from vo_agn.tap.server.markup import XSI, element, optional
from vo_agn.tap.server.output import FORMATS
from vo_agn.tap.server.tables import ServedTable, TableSet
from vo_agn.tap.server.tap_schema import FOREIGN_KEYS, SCHEMAS, ColumnEntry, column_entries

_TAP = "ivo://ivoa.net/std/TAPRegExt#"
_DATA_SERVICE = {"xmlns:vs": "http://www.ivoa.net/xml/VODataService/v1.1", **XSI}
_TABLES = {"xmlns:vosi": "http://www.ivoa.net/xml/VOSITables/v1.0", **_DATA_SERVICE}

_COLOURS = (
    "from the profile-fit W1-W2 and W2-W3 (Vega) and the total g-r (AB) of a galaxy at z <= 0.1, "
    "by the model that vo_agn bundles. Null outside the model's training range."
)
_MODEL_FUNCTIONS = {
    "agn_activity(w1_w2 DOUBLE, w2_w3 DOUBLE, g_r DOUBLE) -> VARCHAR": (
        f"The activity class (sf, agn, liner, composite or passive) {_COLOURS}"
    ),
    "agn_probability(w1_w2 DOUBLE, w2_w3 DOUBLE, g_r DOUBLE) -> REAL": (
        f"The probability of an AGN {_COLOURS}"
    ),
}
_FEATURES = {
    "adqlgeo": "AREA BOX CIRCLE CONTAINS COORD1 COORD2 COORDSYS DISTANCE INTERSECTS POINT POLYGON",
    "adql-string": "LOWER UPPER ILIKE",
    "adql-sets": "UNION EXCEPT INTERSECT",
    "adql-common-table": "WITH",
    "adql-type": "CAST",
    "adql-offset": "OFFSET",
}


def availability() -> Element:
    """Say that the service is up."""
    namespace = {"xmlns:vosi": "http://www.ivoa.net/xml/VOSIAvailability/v1.0"}
    return element("vosi:availability", namespace, element("vosi:available", "true"))


def _features(kind: str, forms: dict[str, str]) -> Element:
    features = (
        element("feature", element("form", form), optional("description", description))
        for form, description in forms.items()
    )
    return element("languageFeatures", *features, type=f"{_TAP}features-{kind}")


def _language() -> Element:
    return element(
        "language",
        element("name", "ADQL"),
        *(
            element("version", version, {"ivo-id": f"ivo://ivoa.net/std/ADQL#v{version}"})
            for version in ("2.0", "2.1")
        ),
        _features("udf", _MODEL_FUNCTIONS),
        *(_features(kind, dict.fromkeys(forms.split(), "")) for kind, forms in _FEATURES.items()),
    )


def _limit(tag: str, value: float, unit: str | None = None) -> Element:
    return element(
        tag, *(element(kind, math.ceil(value), unit=unit) for kind in ("default", "hard"))
    )


def _interface(url: str, use: str, kind: str = "vs:ParamHTTP", **attributes: str) -> Element:
    return element(
        "interface", {"xsi:type": kind}, element("accessURL", url, use=use), **attributes
    )


def capabilities(url: str, limits: Limits) -> Element:
    """Describe the TAP service at `url`, with its functions, formats and limits."""
    formats = (
        element(
            "outputFormat",
            {"ivo-id": output.standard and _TAP + output.standard},
            element("mime", output.media_type),
            element("alias", output.names[0]),
        )
        for output in FORMATS
    )
    tap = element(
        "capability",
        {"standardID": "ivo://ivoa.net/std/TAP", "xsi:type": "tr:TableAccess"},
        _interface(url, "base", role="std", version="1.1"),
        _language(),
        *formats,
        # TAP obliges a service that takes uploads to list HTTP too. Every URL is refused.
        *(element("uploadMethod", {"ivo-id": f"{_TAP}upload-{way}"}) for way in ("inline", "http")),
        _limit("retentionPeriod", limits.job_lifetime_seconds),
        _limit("executionDuration", limits.async_seconds),
        _limit("outputLimit", limits.rows, "row"),
        _limit("uploadLimit", limits.upload_bytes, "byte"),
    )
    others = {
        "VOSI#capabilities": _interface(f"{url}/capabilities", "full", role="std"),
        "VOSI#availability": _interface(f"{url}/availability", "full", role="std"),
        "VOSI#tables-1.1": _interface(f"{url}/tables", "base", role="std"),
        "DALI#examples": _interface(f"{url}/examples", "full", "vr:WebBrowser"),
    }
    namespaces = {
        "xmlns:vosi": "http://www.ivoa.net/xml/VOSICapabilities/v1.0",
        "xmlns:tr": "http://www.ivoa.net/xml/TAPRegExt/v1.0",
        "xmlns:vr": "http://www.ivoa.net/xml/VOResource/v1.0",
    }
    return element(
        "vosi:capabilities",
        namespaces | _DATA_SERVICE,
        tap,
        *(
            element("capability", interface, standardID=f"ivo://ivoa.net/std/{standard}")
            for standard, interface in others.items()
        ),
    )


def _column(entry: ColumnEntry) -> Element:
    data_type = {"xsi:type": "vs:VOTableType", "arraysize": entry.arraysize}
    return element(
        "column",
        element("name", entry.column_name),
        optional("description", entry.description),
        optional("unit", entry.unit),
        optional("ucd", entry.ucd),
        element("dataType", entry.datatype, data_type, extendedType=entry.xtype),
        element("flag", "indexed") if entry.indexed else None,
        element("flag", "principal"),
        std="true" if entry.std else "false",
    )


def _foreign_keys(table: ServedTable) -> list[Element]:
    return [
        element(
            "foreignKey",
            element("targetTable", key.target_table),
            element(
                "fkColumn",
                element("fromColumn", key.from_column),
                element("targetColumn", key.target_column),
            ),
        )
        for key in FOREIGN_KEYS
        if key.from_table == table.adql_name
    ]


def _table(tag: str, table: ServedTable, *, with_columns: bool) -> Element:
    details = [*map(_column, column_entries(table)), *_foreign_keys(table)] if with_columns else []
    return element(
        tag,
        element("name", table.adql_name),
        optional("description", table.dataset.description),
        *details,
    )


def one_table(table: ServedTable) -> Element:
    """Describe a table and its columns."""
    root = _table("vosi:table", table, with_columns=True)
    root.attrib |= _TABLES
    return root


def tableset(tables: TableSet, *, with_columns: bool) -> Element:
    """Describe every table."""
    schemas = (
        element(
            "schema",
            element("name", name),
            element("description", description),
            *(_table("table", t, with_columns=with_columns) for t in tables.in_schema(name)),
        )
        for name, description in SCHEMAS.items()
    )
    return element("vosi:tableset", _TABLES, *schemas)
