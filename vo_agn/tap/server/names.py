"""Names of tables and columns, as ADQL spells and matches them."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

Named = TypeVar("Named")

# ADQL 2.1, section 2.1.3. DEC is left out, as it is by every service that has a column dec.
_RESERVED = """
    ABS ABSOLUTE ACOS ACTION ADD ALL ALLOCATE ALTER AND ANY ARE AREA AS ASC ASIN ASSERTION AT ATAN
    ATAN2 AUTHORIZATION AVG BEGIN BETWEEN BIGINT BIT BIT_LENGTH BOTH BOX BY CASCADE CASCADED CASE
    CAST CATALOG CEILING CENTROID CHAR CHARACTER CHARACTER_LENGTH CHAR_LENGTH CHECK CIRCLE CLOSE
    COALESCE COLLATE COLLATION COLUMN COMMIT CONNECT CONNECTION CONSTRAINT CONSTRAINTS CONTAINS
    CONTINUE CONVERT COORD1 COORD2 COORDSYS CORRESPONDING COS COT COUNT CREATE CROSS CURRENT
    CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER CURSOR DATE DAY DEALLOCATE DECIMAL
    DECLARE DEFAULT DEFERRABLE DEFERRED DEGREES DELETE DESC DESCRIBE DESCRIPTOR DIAGNOSTICS
    DISCONNECT DISTANCE DISTINCT DOMAIN DOUBLE DROP ELSE END ESCAPE EXCEPT EXCEPTION EXEC EXECUTE
    EXISTS EXP EXTERNAL EXTRACT FALSE FETCH FIRST FLOAT FLOOR FOR FOREIGN FOUND FROM FULL GET
    GLOBAL GO GOTO GRANT GROUP HAVING HOUR IDENTITY ILIKE IMMEDIATE IN INDICATOR INITIALLY INNER
    INPUT INSENSITIVE INSERT INT INTEGER INTERSECT INTERSECTS INTERVAL INTO IN_UNIT IS ISOLATION
    JOIN KEY LANGUAGE LAST LEADING LEFT LEVEL LIKE LOCAL LOG LOG10 LOWER MATCH MAX MIN MINUTE MOD
    MODULE MONTH NAMES NATIONAL NATURAL NCHAR NEXT NO NOT NULL NULLIF NUMERIC OCTET_LENGTH OF
    OFFSET ON ONLY OPEN OPTION OR ORDER OUTER OUTPUT OVERLAPS PAD PARTIAL PI POINT POLYGON POSITION
    POWER PRECISION PREPARE PRESERVE PRIMARY PRIOR PRIVILEGES PROCEDURE PUBLIC RADIANS RAND READ
    REAL REFERENCES REGION RELATIVE RESTRICT REVOKE RIGHT ROLLBACK ROUND ROWS SCHEMA SCROLL SECOND
    SECTION SELECT SESSION SESSION_USER SET SIN SIZE SMALLINT SOME SPACE SQL SQLCODE SQLERROR
    SQLSTATE SQRT SUBSTRING SUM SYSTEM_USER TABLE TAN TEMPORARY THEN TIME TIMESTAMP TIMEZONE_HOUR
    TIMEZONE_MINUTE TO TOP TRAILING TRANSACTION TRANSLATE TRANSLATION TRIM TRUE TRUNCATE UNION
    UNIQUE UNKNOWN UPDATE UPPER USAGE USER USING VALUE VALUES VARCHAR VARYING VIEW WHEN WHENEVER
    WHERE WITH WORK WRITE YEAR ZONE
"""
RESERVED_WORDS = frozenset(_RESERVED.split())
REGULAR_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def delimited(name: str) -> str:
    """Return `name` in double quotes."""
    return '"' + name.replace('"', '""') + '"'


def spelled(name: str) -> str:
    """Return `name` as a query has to write it."""
    is_regular = REGULAR_NAME.fullmatch(name) and name.upper() not in RESERVED_WORDS
    return name if is_regular else delimited(name)


def with_underscores(name: str) -> str:
    """Return `name` with an underscore for each character that needs quotes."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def matching(
    name: str, candidates: Iterable[Named], name_of: Callable[[Named], str]
) -> list[Named]:
    """Return the candidates of exactly this name, or else those that differ only in letter case."""
    alike = [item for item in candidates if name_of(item).lower() == name.lower()]
    return [item for item in alike if name_of(item) == name] or alike


def distinct_names(names: Iterable[str], *, fold: Callable[[str], str] = str) -> list[str]:
    """Number the repeats: ra, ra_2. Names that `fold` makes equal count as repeats."""
    given = list(names)
    taken = {fold(name) for name in given}
    last_number: dict[str, int] = {}
    result = []
    for name in given:
        key, free = fold(name), name
        if key in last_number:
            while fold(free) in taken:
                last_number[key] += 1
                free = f"{name}_{last_number[key]}"
            taken.add(fold(free))
        last_number.setdefault(key, 1)
        result.append(free)
    return result
