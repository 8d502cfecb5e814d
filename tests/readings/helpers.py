import re
from pathlib import Path

import pytest

from duckprivate import PrivacyError

EXACT = "1e12"  # an eps at which the noise is nothing


def save(name, content):
    """Text, bytes or lines."""
    content = "".join(f"{line}\n" for line in content) if isinstance(content, list) else content
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def declare(con, source="v.csv", how="privacy_unit := 'person'"):
    """What the declaration prints."""
    rows = con.execute(f"CALL declare_private($${source}$$, {how})").fetchall()
    return "\n".join(line for (line,) in rows)


def count(con, condition="true", source="'v.csv'"):
    return con.execute(f"SELECT PRIVATE_COUNT({EXACT}) FROM {source} WHERE {condition}").fetchall()[0][0]


def total(con, value, condition="true", source="'v.csv'"):
    query = f"SELECT PRIVATE_SUM({value}, {EXACT}, 1000000) FROM {source} WHERE {condition}"
    return round(con.execute(query).fetchall()[0][0], 3)


def refusal(action, *arguments, **options):
    with pytest.raises(PrivacyError) as caught:
        action(*arguments, **options)
    return str(caught.value)


def follow(con, message, choice=0):
    """Run a statement that a stop shows."""
    con.execute(re.findall(r"^    (CALL .*)$", message, re.MULTILINE)[choice]).fetchall()
