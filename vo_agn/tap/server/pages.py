"""The two pages for people: the front page, and the DALI examples that TOPCAT shows in a menu."""

from collections.abc import Iterator
from urllib.parse import quote
from xml.etree.ElementTree import Element

import pyarrow.compute as pc

from vo_agn.tap.server.markup import element
from vo_agn.tap.server.tables import DATA_SCHEMA, ServedTable, TableSet


def _page(title: str, *content: Element, **attributes: str) -> Element:
    return element(
        "html",
        element("head", element("title", title)),
        element("body", element("h1", title), *content, **attributes),
        xmlns="http://www.w3.org/1999/xhtml",
    )


def _positional_examples(table: ServedTable) -> Iterator[tuple[str, str]]:
    assert table.dataset.position is not None
    name = table.adql_name
    centre = [
        pc.first(table.dataset.data[column]).as_py() or 0.0 for column in table.dataset.position
    ]
    if abs(centre[1]) <= 90 and abs(centre[0]) <= 360:
        cone = table.cone_condition(round(centre[0], 4), round(centre[1], 4), 0.1)
        yield "Cone search", f"SELECT *\nFROM {name}\nWHERE {cone}"
    ra, dec = map(table.adql_column, table.dataset.position)
    yield (
        "Pairs closer than 10 arcsec",
        f"SELECT TOP 1000 a.{ra}, a.{dec}, b.{ra} AS other_ra, b.{dec} AS other_dec\n"
        f"FROM {name} AS a\nJOIN {name} AS b\n"
        f"  ON 1 = CONTAINS(POINT('ICRS', a.{ra}, a.{dec}), "
        f"CIRCLE('ICRS', b.{ra}, b.{dec}, 10.0 / 3600))\n"
        f"WHERE a.{dec} < b.{dec}",
    )


def _examples(table: ServedTable) -> Iterator[tuple[str, str]]:
    name, columns = table.adql_name, {column.name for column in table.columns}
    yield "First rows", f"SELECT TOP 10 * FROM {name}"
    if table.dataset.position:
        yield from _positional_examples(table)
    if "p_is_agn" in columns:
        yield (
            "Likeliest AGN",
            f"SELECT TOP 100 *\nFROM {name}\nWHERE p_is_agn >= 0.5\nORDER BY p_is_agn DESC",
        )
    if "activity" in columns:
        yield "Sources by class", f"SELECT activity, COUNT(*) AS n\nFROM {name}\nGROUP BY activity"
    if {"w1_w2", "w2_w3", "g_r"} <= columns:
        yield (
            "Classify colours in a query",
            "SELECT TOP 100 w1_w2, w2_w3, g_r,\n"
            "  agn_activity(w1_w2, w2_w3, g_r) AS class_from_colours,\n"
            f"  agn_probability(w1_w2, w2_w3, g_r) AS p_from_colours\nFROM {name}",
        )


def examples_page(tables: TableSet) -> Element:
    """Return queries that suit the served tables, marked up in RDFa."""
    examples = [
        (table, *example) for table in tables.in_schema(DATA_SCHEMA) for example in _examples(table)
    ]
    blocks = (
        element(
            "div",
            element("h2", f"{title} ({table.name})", property="name"),
            element("pre", query, property="query"),
            element("p", table.adql_name, property="table"),
            typeof="example",
            id=f"example{number}",
            resource=f"#example{number}",
        )
        for number, (table, title, query) in enumerate(examples, 1)
    )
    return _page("Examples", *blocks, vocab="http://www.ivoa.net/rdf/examples#")


def home_page(base_url: str, tables: TableSet) -> Element:
    """Say what is served, and where."""
    items = (
        element(
            "li",
            f"{table.adql_name}: {table.data.num_rows} rows. {table.dataset.description}"
            + (
                f" Cone search: {base_url}scs/{quote(table.name)}?"
                if table.dataset.position
                else ""
            ),
        )
        for table in tables.in_schema(DATA_SCHEMA)
    )
    return _page(
        "vo_agn TAP service",
        element("p", f"Give TOPCAT, STILTS or pyvo the TAP URL {base_url}tap"),
        element("ul", *items),
        element("p", element("a", "Example queries", href="/tap/examples")),
    )
