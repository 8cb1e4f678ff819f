"""ADQL to DuckDB's SQL.

The SQL is written afresh from an allow-list of nodes, functions and tables. Of a client's text,
only numbers and quoted string constants reach DuckDB.
"""
