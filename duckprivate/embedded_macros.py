"""The temporary macros that stand for our functions on a connection that is not ours.

Each only describes its call to `Embedded.bind`. All the text here is our own.
"""

from duckprivate.sql.signatures import BEST_MEAN, FUNCTIONS, SIGNATURES

PARAMETERS: dict[str, tuple[str, ...]] = {
    "private_query": ("query",),
    "declare_public": ("source", "anyway"),
    "declare_private": ("source", "privacy_unit", "one_row_per_person", "via", "anyway"),
    "declare_domain": ("column", "domain", "lower", "upper", "step"),
    "undeclare": ("source",),
    "set_privacy_budget": ("eps", "delta"),
    "start_new_privacy_ledger": (),
    "privacy_preview": ("release", "eps"),
    "privacy_budget": (),
    "privacy_ledger": (),
    "privacy_policy": (),
}

# Not NULL, which is a mistake that the user must be told of.
NOT_GIVEN = "duckprivate: not given"

# What a connection can set for itself, and changes the meaning of a query.
_SETTINGS = (
    "search_path",
    "file_search_path",
    "home_directory",
    "TimeZone",
    "Calendar",
    "default_collation",
    "default_order",
    "default_null_order",
    "integer_division",
    "ieee_floating_point_ops",
)
SETTINGS = (
    "{" + ", ".join(f"'{each}': CAST(system.main.current_setting('{each}') AS VARCHAR)" for each in _SETTINGS) + "}"
)

# Each gives one list of entries: catalog, schema, name, and what tells this version from another.
TABLES = """
SELECT system.main.list([database_name, schema_name, name, CAST(oid AS VARCHAR), system.main.md5(sql)]) FROM (
    SELECT database_name, schema_name, table_name AS name, table_oid AS oid, sql FROM system.main.duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name, view_oid, sql FROM system.main.duckdb_views() WHERE NOT internal)
"""
MACROS = """
SELECT system.main.list([
    database_name, schema_name, system.main.concat(function_name, '()'), system.main.md5(macro_definition)
]) FROM system.main.duckdb_functions() WHERE NOT internal AND macro_definition IS NOT NULL
"""


def macros(bind_as: str) -> str:
    """The script that creates them. `bind_as` is the name of `Embedded.bind` in SQL."""
    # `current_database` makes DuckDB bind a prepared statement again for each execution, which is a new release.
    request = (
        f"{{'function': function, 'arguments': arguments, 'settings': {SETTINGS}, "
        "'database': system.main.current_database()}"
    )
    return "".join(
        [
            "CREATE OR REPLACE TEMP MACRO duckprivate_call(function, arguments) AS TABLE "
            f"FROM system.main.query({bind_as}(system.main.to_json({request})));\n",
            *(_table_macro(function, parameters) for function, parameters in PARAMETERS.items()),
            *map(_bare_macro, sorted(FUNCTIONS)),
        ]
    )


def _table_macro(function: str, parameters: tuple[str, ...]) -> str:
    """DuckDB would bind a macro without parameters as it creates it, so those have one to refuse."""
    labels = parameters or ("none",)
    signature = ", ".join(f"\"{each}\" := '{NOT_GIVEN}'" for each in labels)
    pairs = ", ".join(f'\'{each}\': [CAST("{each}" AS VARCHAR), system.main.typeof("{each}")]' for each in labels)
    return (
        f"CREATE OR REPLACE TEMP MACRO {function}({signature}) AS TABLE "
        f"FROM temp.main.duckprivate_call('{function}', {{{pairs}}});\n"
    )


def _bare_macro(function: str) -> str:
    """It takes every argument that any of them does, and binds none."""
    names = {each for signature in (*SIGNATURES.values(), BEST_MEAN) for each in signature.required + signature.options}
    signature = ", ".join(f'"{each}" := NULL' for each in (*"abcdef", "candidate", *sorted(names)))
    return (
        f"CREATE OR REPLACE TEMP MACRO {function}({signature}, _ := '{function}') AS "
        "(FROM temp.main.duckprivate_call(_, NULL));\n"
    )
