"""One person's rows change neither whether a release runs, nor its types, nor how anyone else's cells are read."""

import json
from pathlib import Path

import pytest

from duckprivate import PrivacyError
from tests.readings.helpers import EXACT, count, declare, refusal, save, total

HEADER = "amount,person,smoker,day,page"
LINES = [
    f"{20 + i % 7},{i},{'Yes' if i % 3 else 'No'},{1 + i % 28}/3/2026,{['shop', 'home'][i % 2]}" for i in range(60)
]
RELEASE = f"""SELECT PRIVATE_SUM(amount, {EXACT}, 100) FILTER (WHERE smoker), PRIVATE_COUNT({EXACT})
              FROM {{}} WHERE month(day) = 3 AND page LIKE 'sh%'"""
ANSWER = [(float, 454), (int, 30)]


def answer(con, source="'v.csv'"):
    return [(type(value), round(value)) for value in con.execute(RELEASE.format(source)).fetchall()[0]]


ODD_LINES = {
    "odd cells": "19.5,99,Unsure,3/25/2026,404",
    "words": "lots,zed,never,today,x",
    "a fraction for an id": "5,1.6,Yes,1/3/2026,shop",
    "a comma before the id": "1,200,Yes,Yes,1/3/2026,shop",
    "a short line": "5,99",
    "other delimiters": "5;99;Yes;1/3/2026;a|b|c|d|e|f|g",
    "a stray quote": '5,99,Yes,1/3/2026,"help',
    "a stray quote beside a quoted cell": '5,99,Yes,1/3/2026,"a,b"\n5,99,Yes,1/3/2026,"help',
    "a cell that holds lines": '5,99,Yes,1/3/2026,"x\n5,98,Yes,1/3/2026,shop\n"',
    "a carriage return": "5,99,Yes,1/3/2026,x\r",
    "a byte that is not UTF-8": "5,99,Yes,1/3/2026,\udce9",
    "many rows with other quotes": "\n".join(["5,99,Yes,1/3/2026,'x'", '5,99,Yes,1/3/2026,a\\"b'] * 300),
    "many rows that are not UTF-8": "\n".join(["5,99,Yes,1/3/2026,\udce9"] * 50),
    "many odd rows": "\n".join(["lots,99,Unsure,3/25/2026,1", "1,99,2,3,4,5"] * 600),
}


@pytest.mark.parametrize(("odd", "place"), [*((odd, 0) for odd in ODD_LINES), ("a stray quote", len(LINES))])
def test_an_odd_line_before_or_after_the_declaration(con, odd, place):
    save("v.csv", [HEADER, *LINES])
    reading = declare(con).splitlines()[1]
    lines = [HEADER, *LINES[:place], ODD_LINES[odd], *LINES[place:]]
    save("v.csv", "\n".join(lines).encode(errors="surrogateescape"))
    assert answer(con) == ANSWER
    assert declare(con).splitlines()[1] == reading
    assert answer(con) == ANSWER


def test_a_large_file_is_settled_from_a_sample_of_its_people(con):
    lines = [f"{i},{i % 9},{'7.5' * (i % 1000 == 0)}" for i in range(6000)]
    save("v.csv", ["person,x,rare", *["0,lots,"] * 7000, *lines])
    declare(con)
    assert (total(con, "x"), total(con, "rare")) == (sum(i % 9 for i in range(6000)), 45)
    save("v.csv", ["person,x", *(f"{i},{'low' if i < 610 else 1}" for i in range(6000))])
    assert "610 of the 6,000 values of x" in refusal(declare, con)


def test_a_common_third_answer_makes_yes_and_no_text(con):
    save("v.csv", ["person,x", *(f"{i},{['Yes', 'No', 'Maybe'][i % 3]}" for i in range(30))])
    declare(con)
    assert count(con, "x = 'Maybe'") == 10


def test_one_persons_value_does_not_type_an_empty_column(con):
    save("v.csv", ["person,x", *(f"{i}," for i in range(30)), "30,5"])
    assert "x VARCHAR" in declare(con)


RECORDS = [
    {"person": i, "amount": 20 + i % 7, "smoker": i % 3 > 0, "day": "2026-03-01", "page": ["shop", "home"][i % 2]}
    | {"cart": {"items": [{"n": 1}, {"n": i % 2}]}}
    for i in range(60)
]
ODD_RECORDS = {
    "odd values": {
        "person": 99,
        "amount": "n/a",
        "smoker": [1],
        "day": 5,
        "page": 404,
        "cart": {"items": [{"n": 0.5}, 3]},
    },
    "keys of its own": {"secret": 1, "Page": "x", "person": 99, "cart": {"secret": 1, "items": "none"}},
    "no object": [1, 2],
}


@pytest.mark.parametrize("odd", ODD_RECORDS)
@pytest.mark.parametrize(
    "write",
    [lambda records: list(map(json.dumps, records)), lambda records: json.dumps(records, indent=1)],
    ids=["lines", "array"],
)
def test_an_odd_json_record(con, odd, write):
    save("v.json", write(RECORDS))
    reading = declare(con, "v.json").splitlines()[1]
    save("v.json", write([ODD_RECORDS[odd], *RECORDS]))
    assert answer(con, "'v.json'") == ANSWER
    assert declare(con, "v.json").splitlines()[1] == reading
    assert answer(con, "'v.json'") == ANSWER
    assert repr(total(con, "cart.items[2].n", source="'v.json'")) == "30.0"
    assert "secret" in refusal(count, con, "secret = 1", "'v.json'")


def test_a_view_can_find_the_people_inside_one_json_document(con):
    save("v.json", json.dumps({"data": [*RECORDS, ODD_RECORDS["odd values"]]}))
    columns = "d.person, d.amount, d.smoker, d.day, d.page"
    con.execute(f"CREATE VIEW v AS SELECT {columns} FROM (SELECT unnest(data) AS d FROM 'v.json')")
    declare(con, "v")
    assert answer(con, "v") == ANSWER


def test_a_malformed_json_line_counts_for_nobody(con):
    save("v.json", ['{"person": 99, "page": "sh', *map(json.dumps, RECORDS)])
    assert "count for nobody: 1" in declare(con, "v.json", "one_row_per_person := true")
    assert count(con, source="'v.json'") == 60


@pytest.mark.parametrize("kind", ["parquet", "csv", "json"])
def test_an_odd_partition(con, kind):
    def write(rows, more=""):
        con.execute(f"COPY (FROM {rows} t(person, size)) TO 'lake' (FORMAT {kind}, PARTITION_BY size {more})")

    lake = f"'lake/*/*.{kind}'"
    write("(SELECT i, 9 + i % 2 FROM range(40) r(i))")
    declare(con, lake.strip("'"))
    write("(VALUES (99, 'big'), (99, '0.5'))", ", APPEND")
    for _ in range(2):
        assert repr(total(con, "size", "size > 9", lake)) == "200.0"
        assert count(con, source=f"'lake/size=9/*.{kind}'") == 20
        declare(con, lake.strip("'"))


NEXT_MONTH = {
    "another header": lambda text: text.replace("amount,person", "person,amount"),
    "another header, or another delimiter": lambda text: text.replace(",", ";"),
    "much of day": lambda text: text.replace("/3/", "/13/"),
    "not UTF-8": lambda text: text.replace("home", "hôme").encode("latin-1"),
    "lines do not fit": lambda text: text.replace("shop", "sh,op").replace("home", "ho,me"),
    "never closed": lambda text: text.replace("shop", '"sh\nop"', 9).replace("20/3/2026,home", '20/3/2026,"home', 1),
}


@pytest.mark.parametrize("cause", NEXT_MONTH)
def test_a_file_that_has_changed_is_refused_for_free(con, cause):
    text = "\n".join([HEADER, *LINES])
    save("v.csv", text)
    declare(con)
    save("v.csv", NEXT_MONTH[cause](text))
    message = refusal(answer, con)
    assert cause in message
    assert "2026" not in message
    assert con.execute("SELECT spent FROM privacy_budget()").fetchall() == [(0,)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda text: text.replace('"page"', '"url"'), "no longer have page"), (lambda text: text[:-9], "malformed")],
)
def test_a_json_file_that_has_changed_is_refused_for_free(con, change, cause):
    save("v.json", json.dumps(RECORDS))
    declare(con, "v.json")
    save("v.json", change(json.dumps(RECORDS)))
    assert cause in refusal(answer, con, "'v.json'")
    assert con.execute("SELECT spent FROM privacy_budget()").fetchall() == [(0,)]


def test_a_release_leaves_no_variable_behind(con):
    save("v.csv", [HEADER, *LINES])
    declare(con)
    answer(con)
    assert con.execute("FROM duckdb_variables()").fetchall() == []


@pytest.mark.parametrize(("first", "last"), [('"big tv', 'tv 55"'), ('"', '"')])
def test_two_stray_quotes_neither_swallow_nor_invent_people(con, first, last):
    save("v.csv", [HEADER, *LINES])
    declare(con)
    save("v.csv", [HEADER, f"5,99,No,1/3/2026,{first}", *LINES, f"5,99,No,1/3/2026,{last}"])
    with pytest.raises(PrivacyError, match="two quotes enclose"):
        answer(con)
    with pytest.raises(PrivacyError, match="two quotes enclose") as stop:
        declare(con)
    con.execute(str(stop.value).splitlines()[-1])
    assert answer(con) == ANSWER


def test_quoted_cells_are_read_alike_beside_a_stray_quote(con):
    lines = ["note,person", *(f'"a, ""b""",{i}' for i in range(30))]
    save("v.csv", [*lines[:9], '"help,99', *lines[9:]])
    declare(con)
    assert (count(con), count(con, """note = 'a, "b"'""")) == (31, 30)


def test_cells_that_span_lines_are_no_rows(con):
    save("v.csv", ["person,address", *(f'{i},"1 High St\nFlat {i},2\nBern,CH"' for i in range(30))])
    declare(con)
    assert count(con) == 30


def test_a_new_file_of_one_persons_bad_lines_refuses_nothing(con):
    save("m/1.csv", ["item,n,person", *(f"tea,2,{i}" for i in range(30))])
    save("m/1.json", [json.dumps({"person": i}) for i in range(30)])
    declare(con, "m/*.csv")
    declare(con, "m/*.json")
    for lines in (["tea,2"], [f"tea, green,{i},99" for i in range(90)]):
        save("m/2.csv", ["item,n,person", *lines])
        assert count(con, source="'m/*.csv'") == 30
    save("m/2.json", ['{"person": 99, "x": "a\tb"}'] * 90)
    assert count(con, source="'m/*.json'") == 30
    save("m/2.json", [f'{{"person": {i}, "x": "a\tb"}}' for i in range(30)])
    assert "lines do not fit" in refusal(count, con, source="'m/*.json'")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_folder_name_that_duckdb_cannot_split(con, kind):
    con.execute(f"COPY (SELECT i AS person, 7 AS y FROM range(30) r(i)) TO 'h' (FORMAT {kind}, PARTITION_BY y)")
    declare(con, f"h/*/*.{kind}")
    for folder in ("h/y=a=b", "h/y=%E9"):
        Path(folder).mkdir()
        con.execute(f"COPY (SELECT 99 AS person) TO '{folder}/a.{kind}'")
    assert count(con, "y = 7", f"'h/*/*.{kind}'") == 30


def test_one_person_with_many_keys_has_one_vote(con):
    con.execute("CREATE TEMP TABLE orders AS SELECT i AS id, least(i, 30) AS person FROM range(120) r(i)")
    declare(con, "orders")
    save("i/1.csv", ["oid,n", *(f"{i},2" for i in range(30))])
    declare(con, "i/*.csv", "via := 'oid = orders.id'")
    save("i/2.csv", ["oid,n", *(f"{i},two" for i in range(30, 120))])
    assert total(con, "n", source="'i/*.csv'") == 60
    assert "n DOUBLE" in declare(con, "i/*.csv", "via := 'oid = orders.id'")
    save("i/2.csv", ["oid,n", *(f"{i},two" for i in range(9))])
    assert "much of n" in refusal(count, con, source="'i/*.csv'")
