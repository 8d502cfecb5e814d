"""Read Arrow batches into exact NumPy arrays, and keep what goes wrong from showing a private value."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from duckprivate.errors import PrivacyError
from duckprivate.sql.database import Database
from duckprivate.sql.planning.cells import CELL
from duckprivate.sql.planning.plan import Draw
from duckprivate.sql.refusals import rejected
from duckprivate.sql.trees import Node, select

Array = NDArray[Any]  # int64 or float64, or Python integers where those cannot hold the values

_SAFE = 2**62


@contextmanager
def backstop(draw: Draw) -> Iterator[None]:
    """DuckDB's errors quote the rows that caused them."""
    try:
        yield
        return
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        if draw.split.free:
            raise rejected(error) from None
    failure = PrivacyError(
        "the release failed while it read private data, and its charge stays.\n\n"
        "The engine's message is withheld, since it could quote a private row. Check that there is enough memory\n"
        "and disk, and that all of each source can be read."
    )
    try:
        raise failure
    finally:
        # Python has attached the original, which a traceback or a debugger would show.
        failure.__context__ = None


def numbers(values: pa.Array) -> Array:
    """Integers and DOUBLEs as they are, and a DECIMAL in units of its last place. NULL is 0."""
    # Read from the buffers, since pyarrow's own conversions import pandas, which takes longer than most releases.
    kind = "f" if pa.types.is_floating(values.type) else "u" if pa.types.is_unsigned_integer(values.type) else "i"
    width, end = values.type.byte_width, values.offset + len(values)
    validity, data = values.buffers()
    words = np.frombuffer(data, f"{kind}{min(width, 8)}", end * max(width // 8, 1)).reshape(end, -1)[values.offset :]
    if values.null_count:
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=end, bitorder="little")[values.offset :]
        words = np.where(valid[:, None], words, 0)
    low = words[:, 0]
    if width <= 8 or np.array_equal(words[:, 1], low >> 63):
        return low.astype(np.int64) if width < 8 and kind != "f" else low
    return np.asarray(words[:, 1].astype(object) * 2**64 + low.astype(np.uint64).astype(object))


def columns(query: Node, count: int, database: Database) -> list[Array]:
    batches = [[numbers(each) for each in batch.columns] for batch in database.batches(query)]
    return [np.concatenate(parts) for parts in zip(*batches)] or [np.zeros(0, np.int64)] * count


def by_cell(query: Node, count: int, size: int, database: Database) -> list[Array]:
    """The `count` columns after `cell`, for every cell. This is the outer join of the domain to the scores."""
    arrays: list[Array] = [np.zeros(size, np.int64) for _ in range(count)]
    for batch in database.batches(query):
        cells, *values = map(numbers, batch.columns)
        for index, each in enumerate(values):
            arrays[index] = arrays[index].astype(np.result_type(arrays[index], each), copy=False)
            arrays[index][cells] = each
    return arrays


def of_cells(draw: Draw, values: Sequence[Node], database: Database) -> list[Array]:
    """Public columns of the cells."""
    cells = draw.rows.cells
    return by_cell(select([CELL, *values], cells.table), len(values), cells.size, database)


def widened(values: Array, factor: int = 2) -> Array:
    """Integers in a type that can hold them times `factor`."""
    largest = max(-int(values.min()), int(values.max()), 1) if len(values) else 1
    return values if largest * factor < _SAFE else values.astype(object)


def in_steps(values: Array, per_unit: Fraction) -> Array:
    """Public numbers as the nearest whole steps. `per_unit` is a power of two."""
    if values.dtype.kind == "i" and per_unit.denominator == 1:
        return widened(values, per_unit.numerator) * per_unit.numerator
    with np.errstate(over="ignore"):
        scaled = values * float(per_unit) if values.dtype.kind == "f" else None
    if scaled is not None and (np.abs(scaled) < _SAFE).all():
        return np.rint(scaled).astype(np.int64)
    return np.array([round(Fraction(value) * per_unit) for value in values.tolist()], dtype=object)
