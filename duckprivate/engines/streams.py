"""Python objects whose rows can be read only once. A declaration and each release would all need them."""

import re
from collections.abc import Sized

from duckprivate.errors import PrivacyError

_SOURCE_ID = re.compile(r"__duckdb_source_\w+")


def is_scannable(value: object) -> bool:
    """Whether DuckDB would take a variable with this value for a table."""
    is_arrow = hasattr(value, "__arrow_c_stream__") or "arrow_array_stream" in _capsule_name(value)
    return is_arrow or type(value).__module__.startswith(("pyarrow", "polars"))


def is_stream(value: object) -> bool:
    """An object that exports Arrow and does not know its length is taken for one, since nothing else tells."""
    if isinstance(value, Sized) or hasattr(value, "scanner") or type(value).__module__.startswith("polars"):
        return False
    return is_scannable(value)


def source_ids(sql: str) -> set[str]:
    """The names under which DuckDB holds the Python objects that a view or a relation reads."""
    return set(_SOURCE_ID.findall(sql))


def read_once(name: str) -> PrivacyError:
    return PrivacyError(
        f"{name} is a stream, whose rows can be read only once. It has not been read.\n\n"
        "A declaration and each release read their source anew. Store the rows, and use that table:\n"
        f"    CREATE TABLE stored AS FROM {name};"
    )


def _capsule_name(value: object) -> str:
    return repr(value) if type(value).__name__ == "PyCapsule" else ""
