"""A small local Spark, and a way to put DuckDB's tables in it."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from duckprivate.sql.trees import call, cast, text

_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.maxResultSize": "1m",  # small, so that a test can pass it
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
}
# Compiling and replanning take far longer than running on a few rows.
_INTERPRETED = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}
_files = count()


@contextmanager
def local_session(folder: Path, compiled: bool = False) -> Iterator[SparkSession]:
    """A failed task is tried once more, as on a cluster."""
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    settings = _SETTINGS | ({} if compiled else _INTERPRETED)
    settings["spark.sql.warehouse.dir"] = str(folder / "warehouse")
    settings["spark.driver.extraJavaOptions"] = (
        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"
    )
    session = SparkSession.builder.master("local[1,2]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    try:
        yield session
    finally:
        session.stop()


def store(session: SparkSession, con, name: str, query: str | None = None) -> None:
    """Make a DuckDB table, or a query, a temporary view of a Parquet file."""
    folder = Path(session.conf.get("spark.sql.warehouse.dir").removeprefix("file:")).parent
    path, rows = str(folder / f"{next(_files)}.parquet"), con.sql(query or f'FROM "{name}"')
    rows.write_parquet(path)
    schema = from_arrow_schema(rows.limit(0).to_arrow_table().schema, prefer_timestamp_ntz=True)
    session.read.schema(schema).parquet(path).createOrReplaceTempView(f"`{name}`")


def spark_priority(person, group, salt, is_row):
    """For DuckDB, the hash by which Spark picks a person's groups, so that one salt picks the same on both."""
    spelled = call("replace", cast(person, "VARCHAR"), text("nan"), text("NaN"))
    spelled = call("regexp_replace", spelled, text(r"^-0\.0$"), text("0.0"))
    return call("md5", call("concat_ws", text(" "), text(str(salt)), spelled, group))
