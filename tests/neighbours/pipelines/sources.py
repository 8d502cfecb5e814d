"""The forms in which rows reach DuckDB: files, DataFrames and tables. Paths are relative to the current folder."""

import json
import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import pandas
import polars
import pyarrow as pa
from pyarrow import parquet

from duckprivate.sql.refusals import quoted
from tests.neighbours.pipelines.people import Raw

# What each form can hold, which `Oddity.needs` refers to.
_TEXT = {"any", "guessed", "untyped", "text"}
TRAITS = {
    "csv": _TEXT | {"csv"},
    "csv files": _TEXT | {"csv", "partitioned"},
    "hive csv": _TEXT | {"csv", "partitioned", "hive"},
    "json lines": _TEXT | {"json"},
    "json array": _TEXT | {"json"},
    "parquet": {"any"},
    "hive parquet": {"any", "partitioned", "hive"},
    "pandas": {"any", "guessed", "untyped"},
    "polars": {"any", "guessed"},
    "arrow": {"any", "guessed"},
    "table": {"any"},
}
FRAMES = ("pandas", "polars", "arrow")

_PATHS = {
    "csv": "#.csv",
    "csv files": "#/*.csv",
    "hive csv": "#/*/*.csv",
    "json lines": "#.jsonl",
    "json array": "#.json",
    "parquet": "#.parquet",
    "hive parquet": "#/*/*.parquet",
}
_ARROW_TYPES = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "VARCHAR": pa.string(), "DATE": pa.date32()}


@dataclass(frozen=True)
class Spelling:
    """How a CSV file is written."""

    delimiter: str = ","
    decimal: str = "."
    dates: str = "%Y-%m-%d"
    line_end: str = "\n"
    title: str = ""


@dataclass(frozen=True)
class Source:
    stem: str
    form: str
    types: dict[str, str]
    spelling: Spelling = field(default_factory=Spelling)

    @property
    def name(self) -> str:
        """As a declaration names it."""
        return _PATHS.get(self.form, "#").replace("#", self.stem)

    @property
    def scan(self) -> str:
        """As FROM names it."""
        return quoted(self.name) if self.form in _PATHS else self.name

    @property
    def other_scans(self) -> list[str]:
        """More ways for FROM to name its files, or one partition of them, which may be the newcomer's alone."""
        if self.form not in _PATHS:
            return []
        reader = Path(self.name).suffix.strip(".l")
        parts = [quoted(self.name.replace("*/*", f"year={year}/*")) for year in (2019, 2031, 2026)]
        return [quoted(f"./{self.name}"), f"read_{reader}({self.scan})", *parts * ("hive" in self.form)]

    @property
    def typed_scan(self) -> str:
        """A text file's reader that leaves nothing for DuckDB to guess."""
        columns = {name: kind for name, kind in self.types.items() if name != "year" or self.form != "hive csv"}
        if "json" in self.form:
            layout = "format := 'array'" if self.form == "json array" else "format := 'newline_delimited'"
            as_text = dict.fromkeys(columns, "VARCHAR")
            casts = ", ".join(f'TRY_CAST("{name}" AS {kind}) AS "{name}"' for name, kind in columns.items())
            return f"(SELECT {casts} FROM read_json({self.scan}, columns := {as_text}, {layout}))"
        how = self.spelling
        # With quotes, this reader would skip everyone's lines after one that is never closed.
        return (
            f"read_csv({self.scan}, columns := {columns}, auto_detect := false, header := true, ignore_errors := true,"
            f" delim := '{how.delimiter}', decimal_separator := '{how.decimal}', dateformat := '{how.dates}',"
            f" quote := '', skip := {bool(how.title):d}{', hive_partitioning := true' * (self.form == 'hive csv')})"
        )

    def put(self, con, rows: list[dict], held: list[dict]) -> None:
        """Make the source hold `rows`, where it has `held` some of them so far."""
        if self.form == "table":
            self._insert(con, [row for row in rows if not any(row is each for each in held)])
        elif self.form in FRAMES:
            con.register(self.name, self._frame(rows))
        else:
            shutil.rmtree(self.stem, ignore_errors=True)
            for path, part in self._files(rows).items():
                path.parent.mkdir(parents=True, exist_ok=True)
                self._write(path, part)

    def _insert(self, con, rows: list[dict]) -> None:
        columns = ", ".join(f'"{name}" {kind}' for name, kind in self.types.items())
        con.execute(f"CREATE TABLE IF NOT EXISTS {self.name} ({columns})")
        con.register("batch", self._typed(rows, self.types))
        con.execute(f"INSERT INTO {self.name} FROM batch").fetchall()
        con.unregister("batch")

    def _frame(self, rows: list[dict]):
        columns = {name: [row[name] for row in rows] for name in self.types}
        if self.form == "polars":
            return polars.DataFrame(columns, strict=False)
        return pandas.DataFrame(columns) if self.form == "pandas" else pa.table(columns)

    def _files(self, rows: list[dict]) -> dict[Path, list[dict]]:
        files = defaultdict(list)
        for row in rows:
            year = "__HIVE_DEFAULT_PARTITION__" if row.get("year") is None else row["year"]
            files[Path(self.name.replace("*/*", f"year={year}/data").replace("*", str(year)))].append(row)
        return files

    def _write(self, path: Path, rows: list[dict]) -> None:
        names = [name for name in self.types if name != "year" or "hive" not in self.form]
        if path.suffix == ".parquet":
            parquet.write_table(self._typed(rows, names), path)
        elif path.suffix == ".csv":
            how = self.spelling
            lines = [how.delimiter.join(names), *(how.delimiter.join(self._cell(r[n]) for n in names) for r in rows)]
            path.write_bytes(how.line_end.join([*[how.title] * bool(how.title), *lines, ""]).encode())
        else:
            lines = [json.dumps(row, default=str) for row in rows]
            path.write_text("\n".join(lines) if path.suffix == ".jsonl" else "[" + ",\n".join(lines) + "]")

    def _typed(self, rows: list[dict], names) -> pa.Table:
        return pa.Table.from_pylist(rows, pa.schema((name, _ARROW_TYPES[self.types[name]]) for name in names))

    def _cell(self, value) -> str:
        if isinstance(value, date):
            return value.strftime(self.spelling.dates)
        if isinstance(value, float):
            return str(value).replace(".", self.spelling.decimal)
        if type(value) is not Raw and isinstance(value, str) and set(value) & {self.spelling.delimiter, '"', "\n"}:
            return '"' + value.replace('"', '""') + '"'
        return "" if value is None else str(value)
