"""Bring a query's rows from Spark, however many there are.

Spark fails a job whose result is over `spark.driver.maxResultSize`, which cannot be changed once it runs. A histogram
has more rows for more people, so that limit would let the private rows decide whether a release fails.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import functions

_LIMIT = "spark.driver.maxResultSize"
_BROADCAST_LIMITS = ("spark.sql.autoBroadcastJoinThreshold", "spark.sql.adaptive.autoBroadcastJoinThreshold")
_BYTES_FOR_A_VALUE = 32  # twice the widest number
_ROW = "row"


class Result:
    """A query that has not run yet."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def toArrow(self) -> pa.Table:
        """As a DataFrame's."""
        whole = _if_it_fits(self._frame)
        return self._in_pages() if whole is None else whole

    def _in_pages(self) -> pa.Table:
        """The rows are stored once, in order. A lost executor fails the fetch, so no row can come twice."""
        labels = self._frame.columns
        frame = self._frame.toDF(*(f"c{index}" for index in range(len(labels))))
        stored = frame.coalesce(1).withColumn(_ROW, functions.monotonically_increasing_id()).localCheckpoint()
        try:
            size = max(_result_limit(frame.sparkSession) // (_BYTES_FOR_A_VALUE * len(labels)), 1)
            starts = range(0, max(stored.count(), 1), size)
            pages = [page for start in starts for page in _pages(stored, start, start + size)]
        finally:
            stored._jdf.queryExecution().logical().rdd().unpersist(False)
        return pa.concat_tables(pages).rename_columns(labels)


def _pages(stored: Any, start: int, end: int) -> Iterator[pa.Table]:
    rows = stored.where(stored[_ROW].between(start, end - 1)).drop(_ROW)
    page = rows.toArrow() if end - start == 1 else _if_it_fits(rows)
    if page is None:
        yield from _pages(stored, start, (start + end) // 2)
        yield from _pages(stored, (start + end) // 2, end)
    else:
        yield page


def _if_it_fits(frame: Any) -> pa.Table | None:
    try:
        return frame.toArrow()
    except Exception as error:
        if _LIMIT not in str(error):
            raise
    return None


def limit_broadcasts(session: Any) -> None:
    """A table that Spark chooses to broadcast is a result too. Keep the ratio that the two limits have by default."""
    if limit := _result_limit(session):
        for setting in _BROADCAST_LIMITS:
            chosen = session.conf.get(setting, None) or session.conf.get(_BROADCAST_LIMITS[0])
            if not chosen.startswith("-") and _bytes(session, chosen) > limit // 100:
                session.conf.set(setting, str(limit // 100))


def _result_limit(session: Any) -> int:
    """In bytes. 0 means none."""
    return _bytes(session, session.sparkContext._jsc.sc().conf().get(_LIMIT, "1g"))


def _bytes(session: Any, size: str) -> int:
    return int(session._jvm.org.apache.spark.network.util.JavaUtils.byteStringAsBytes(size))
