"""The user's Spark session for the length of one statement. Every failure is a `duckdb.Error`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import duckdb
import pyarrow as pa
from py4j.protocol import Py4JError  # type: ignore[import-untyped, unused-ignore]
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.conversion import SparkConversionMixin

from duckprivate.spark.plans import Plan
from duckprivate.spark.results import Result, limit_broadcasts
from duckprivate.spark.zones import same_rules

# All that decides what our SQL means. With ANSI mode off, no operator throws.
_SETTINGS = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.crossJoin.enabled": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.legacy.exponentLiteralAsDecimal.enabled": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.variable.substitute": "false",
}
_EXCLUDED = "spark.sql.optimizer.excludedRules"


class SparkError(duckdb.Error):
    """Spark's own message, which can quote a row."""


@contextmanager
def spark_errors() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JError, pa.ArrowException) as error:
        raise SparkError(str(error).strip().split("\n")[0]) from None


@dataclass(frozen=True)
class Table:
    """A table or a view as it was when the statement first named it."""

    frame: Any
    plan: Plan


class Cluster:
    def __init__(self, session: Any) -> None:
        self._session = session
        self._numbers = count()

    def table(self, parts: Sequence[str]) -> Table | None:
        name = ".".join("`" + part.replace("`", "``") + "`" for part in parts)
        if not self._session.catalog.tableExists(name):
            return None
        frame = self._session.table(name)
        return Table(frame, Plan(frame._jdf.queryExecution().analyzed(), self._session._jvm))

    @property
    def is_stopped(self) -> bool:
        return self._session.sparkContext._jsc is None

    def agrees_on(self, zone: str) -> bool:
        return same_rules(self._session._jvm, zone)

    def view_of(self, table: Table) -> str:
        """A view of the very plan that was checked, with the columns c0, c1 and so on."""
        datasets = self._session._jvm.org.apache.spark.sql.classic.Dataset
        frame = DataFrame(datasets.ofRows(self._own._jsparkSession, table.plan.node), self._own)
        return self._view(frame.toDF(*(f"c{index}" for index in range(len(table.frame.schema)))))

    def upload(self, batches: Sequence[pa.RecordBatch], types: Sequence[str]) -> str:
        """A view of public rows, with the columns c0, c1 and so on."""
        schema = ", ".join(f"c{index} {each}" for index, each in enumerate(types))
        if batches:
            # The session's own method would make our copy the active session, in place of the user's.
            rows = pa.Table.from_batches(batches)
            return self._view(SparkConversionMixin.createDataFrame(self._own, rows, self._own._parse_ddl(schema)))
        nulls = ", ".join(f"CAST(NULL AS {each}) AS c{index}" for index, each in enumerate(types))
        return self._view(self._own.sql(f"SELECT {nulls} WHERE false"))

    def query(self, sql: str) -> Result:
        """Analysed and optimised, so that Spark has raised its objections, but not run."""
        frame = self._own.sql(sql)
        frame._jdf.queryExecution().assertOptimized()
        return Result(frame)

    @cached_property
    def _own(self) -> Any:
        """A copy of the session, so that the user's own never sees our settings or our views."""
        session = SparkSession(self._session.sparkContext, self._session._jsparkSession.cloneSession())
        for setting, value in _SETTINGS.items():
            session.conf.set(setting, value)
        # This rule computes on a DataFrame's rows while it plans, which is before the charge.
        excluded = [session.conf.get(_EXCLUDED, None), "org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation"]
        session.conf.set(_EXCLUDED, ",".join(filter(None, excluded)))
        limit_broadcasts(session)
        return session

    def _view(self, frame: Any) -> str:
        name = f"_duckprivate_{next(self._numbers)}"
        frame.createOrReplaceTempView(name)
        return name
