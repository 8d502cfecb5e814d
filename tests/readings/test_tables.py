"""DataFrames, and tables that DuckDB loaded from a file, have the same types with one odd cell as without it."""

import json
from datetime import date
from pathlib import Path
from uuid import UUID

import pandas
import polars
import pytest

from tests.readings.helpers import count, declare, follow, refusal, save, total
from tests.readings.test_odd_rows import ANSWER, HEADER, LINES, ODD_RECORDS, RECORDS, answer


@pytest.mark.parametrize(
    "odd",
    ["", "19.5,99.5,No,1/3/2026,x", "n/a,zed,Unsure,soon,x", f"{10**40},99,No,1/3/2026,x"],
    ids=["none", "fractions", "words", "huge"],
)
def test_a_table_loaded_from_csv(con, odd):
    save("v.csv", [HEADER, *LINES, odd])
    con.execute("CREATE TABLE d AS FROM 'v.csv'")
    Path("v.csv").unlink()
    declare(con, "d")
    assert answer(con, "d") == ANSWER


@pytest.mark.parametrize("odd", [[], [ODD_RECORDS["odd values"]]], ids=["none", "odd"])
def test_a_table_loaded_from_json(con, odd):
    save("v.json", json.dumps([*odd, *RECORDS]))
    con.execute("CREATE TABLE d AS FROM 'v.json'")
    declare(con, "d")
    assert answer(con, "d") == ANSWER
    assert repr(total(con, "cart.items[2].n", source="d")) == "30.0"


def test_a_type_that_was_stated_at_the_load_holds(con):
    save("v.csv", [HEADER, *LINES])
    con.execute("CREATE TABLE d AS FROM read_csv('v.csv', types := {'amount': 'VARCHAR'})")
    declare(con, "d")
    assert count(con, "amount > '3'", "d") == 0


def test_a_float_column_keeps_its_precision(con):
    con.register("frame", pandas.DataFrame({"rate": pandas.array([0.1] * 20, dtype="float32")}))
    declare(con, "frame", "one_row_per_person := true")
    assert count(con, "rate = 0.1", "frame") == 20


def test_a_table_that_is_loaded_again_keeps_its_types(con):
    save("v.csv", [HEADER, *LINES])
    con.execute("CREATE TABLE d AS FROM 'v.csv'")
    declare(con, "d")
    save("v.csv", [HEADER, *LINES, "n/a,99,Unsure,1/3/2026,x"])
    con.execute("CREATE OR REPLACE TABLE d AS FROM 'v.csv'")
    assert answer(con, "d") == ANSWER


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["person,day", *(f"{i},03/07/2026" for i in range(30))], "day or the month first"),
        (["person;x", *(f"{i};1.200" for i in range(30))], "decimals or for thousands"),
        (["person,x", *["1,1"] * 30_000, "2,1.5"], "rounded the fractions"),
        (["person,x", "1,1", "2,2,2", "3,3"], "one column"),
        (["Visits,,", ",,", "person,a,b", "x,y,z", "v,y,z"], "another line for the header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_load_that_lost_something_stops_the_declaration(con, lines, cause):
    save("v.csv", lines)
    con.execute("CREATE TABLE d AS FROM 'v.csv'")
    message = refusal(declare, con, "d", "one_row_per_person := true")
    assert cause in message
    follow(con, message)


@pytest.mark.parametrize("odd", [None, 19.5, "n/a"])
def test_an_odd_cell_that_duckdbs_sample_of_a_dataframe_would_miss(con, odd):
    def frame(*extra):
        def column(value):
            return pandas.Series([value] * 2001 + list(extra) + [value] * 2000, dtype=object)

        return pandas.DataFrame({"age": column(30), "ill": column(True), "day": column(date(2026, 3, 1))})

    con.register("frame", frame())
    declare(con, "frame", "one_row_per_person := true")
    con.register("frame", frame(odd))
    for _ in range(2):
        assert repr(total(con, "age", "ill AND month(day) = 3", "frame")) == "120030.0"
        assert count(con, "age = 19.5", "frame") == (odd == 19.5)
        declare(con, "frame", "one_row_per_person := true")
    assert con.execute("SELECT current_setting('pandas_analyze_sample')").fetchall() == [(1000,)]


@pytest.mark.parametrize("library", [pandas, polars])
def test_an_id_column_that_one_missing_value_made_float_still_joins(con, library):
    con.execute("CREATE TABLE t AS FROM range(20) r(person)")
    con.register("frame", library.DataFrame({"person": [*map(float, range(30)), float("nan")], "x": range(31)}))
    declare(con, "t")
    declare(con, "frame")
    assert repr(total(con, "x", source="frame JOIN t USING (person)")) == "190.0"


def test_ids_of_two_widths_join(con):
    con.execute("CREATE TABLE t AS SELECT i::INTEGER AS person FROM range(20) r(i)")
    con.register("frame", pandas.DataFrame({"person": pandas.array(range(30), dtype="int32")}))
    declare(con, "t")
    declare(con, "frame")
    assert [count(con, source=f"frame {side} JOIN t USING (person)") for side in ("", "LEFT", "RIGHT")] == [20, 30, 20]


def test_a_dataframe_with_other_columns_has_lost_its_declaration(con):
    con.register("frame", pandas.DataFrame({"id": range(20)}))
    declare(con, "frame", "one_row_per_person := true")
    con.register("frame", pandas.DataFrame({"id": [7] * 20, "ill": True}))
    assert "other columns" in refusal(count, con, source="frame")


@pytest.mark.parametrize("odd", ["19.5,99,No,1/3/2026,x", "n/a,99,Unsure,1/3/2026,x"], ids=["fraction", "words"])
def test_a_parquet_file_that_was_written_from_guessed_types(con, odd):
    save("v.csv", [HEADER, *LINES, odd])
    con.execute("COPY (FROM 'v.csv') TO 's.parquet'; CREATE TABLE d AS FROM 's.parquet'")
    for source in ("'s.parquet'", "d"):
        declare(con, source.strip("'"))
        assert answer(con, source) == ANSWER


def test_a_table_that_was_made_empty_keeps_the_guessed_types(con):
    save("v.csv", [HEADER, *LINES, "n/a,99,Unsure,1/3/2026,x"])
    con.execute("CREATE TABLE d AS FROM 'v.csv' LIMIT 0; INSERT INTO d FROM 'v.csv'")
    declare(con, "d")
    assert answer(con, "d") == ANSWER


def test_a_json_column_that_was_added_as_text_stops_the_declaration(con):
    save("v.json", [json.dumps({"person": i, "x": i or "$5"}) for i in range(30)])
    con.execute("CREATE TABLE d(person INT, x TEXT); INSERT INTO d SELECT person, max(x) FROM 'v.json' GROUP BY 1")
    assert "compared as text" in refusal(declare, con, "d")


def test_text_that_the_user_cast_stays_text(con):
    save("v.csv", [HEADER, *LINES, "19.5,99,No,1/3/2026,x"])
    con.execute("CREATE TABLE c AS SELECT person, amount::VARCHAR AS code FROM 'v.csv'; CREATE TABLE d AS FROM c")
    declare(con, "d")
    assert count(con, "code LIKE '_0'", "d") == 9


def test_one_zoned_time_or_one_word_among_uuids_changes_no_type(con):
    save("v.csv", ["person,x", "99,2026-03-01 10:00:00+02", *(f"{i},2026-03-01 10:00:00" for i in range(30))])
    save("v.json", [json.dumps({"person": i, "x": str(UUID(int=10))}) for i in range(30)])
    con.execute("CREATE TABLE d AS FROM 'v.csv'; CREATE TABLE e AS FROM 'v.json'")
    assert declare(con, "d").endswith("x TIMESTAMP")
    assert declare(con, "e").endswith("x VARCHAR")


def test_the_members_of_a_polars_column_are_settled(con):
    con.register("frame", polars.DataFrame({"person": range(20), "x": [{"a": 2}] * 20}))
    declare(con, "frame")
    assert repr(total(con, "x.a", source="frame")) == "40.0"


def test_one_word_among_durations(con):
    durations = [pandas.Timedelta(hours=hours) for hours in range(30)]
    for odd in ([], ["n/a"]):
        con.register("frame", pandas.DataFrame({"x": [*durations, *odd]}))
        declare(con, "frame", "one_row_per_person := true")
        assert count(con, "x > INTERVAL 9 HOUR", "frame") == 20


def test_one_local_time_among_zoned_ones_fails_no_release(con):
    times = [pandas.Timestamp("2026-03-01 10:00", tz="UTC")] * 20
    con.register("frame", pandas.DataFrame({"x": times}))
    declare(con, "frame", "one_row_per_person := true")
    con.register("frame", pandas.DataFrame({"x": [*times, pandas.Timestamp("2025-03-01")]}))
    assert count(con, "x = TIMESTAMPTZ '2026-03-01 10:00:00+00'", "frame") == 20
