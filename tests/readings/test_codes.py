"""No value is lost or merged in silence: it is read rightly, or a refusal shows the declaration that keeps it."""

import json

import pytest

from tests.readings.helpers import EXACT, count, declare, follow, refusal, save, total


def column_of(values, name="v.csv"):
    save(name, ["person,x", *(f"{i},{value}" for i, value in enumerate(values))])


def test_codes_that_differ_in_their_final_zeros_stop_the_declaration(con):
    column_of(["3.1", "3.10", "3.9"] * 10)
    follow(con, refusal(declare, con))
    assert count(con, "x = '3.1'") == 10


@pytest.mark.parametrize(
    "statement",
    [
        "CALL declare_domain('v.csv.x', ['1', '5+'])",
        "SELECT PRIVATE_MODE(x, 1, domain := ['1', '5+']) FROM 'v.csv'",
        "SELECT PRIVATE_COUNT(1) FROM 'v.csv' WHERE x = '5+'",
        "SELECT PRIVATE_COUNT(1) FROM 'v.csv' WHERE lower(x) LIKE '5%'",
    ],
)
def test_numbers_that_are_used_as_text_show_the_declaration_for_text(con, statement):
    column_of([1] * 38 + ["5+"] * 2)
    declare(con)
    follow(con, refusal(con.execute, statement))
    con.execute(statement).fetchall()
    assert count(con, "x = '5+'") == 2


def test_words_and_codes_that_are_text(con):
    rows = (
        f"{i},{['Yes', 'No', 'None'][i % 3]},{['NO', 'NA'][i % 2]},{'02134' if i < 2 else 10001}" for i in range(300)
    )
    save("v.csv", ["person,answer,country,zip", *rows])
    assert "answer VARCHAR, country BOOLEAN, zip VARCHAR" in declare(con)
    follow(con, refusal(count, con, "country = 'NA'"))
    assert count(con, "country = 'NA'") == 150


def test_json_keeps_its_strings_and_its_people_who_answered_nothing(con):
    save("v.json", [json.dumps({"x": ["1.10", "1.1", None][i % 3]}) for i in range(30)])
    declare(con, "v.json", "one_row_per_person := true")
    assert (count(con, "x = '1.1'", "'v.json'"), count(con, source="'v.json'")) == (10, 30)


def records(**values):
    save("v.json", [json.dumps({key: value(i) for key, value in values.items()}) for i in range(30)])


def test_json_with_every_number_in_quotes(con):
    records(person=str, x=lambda i: f"{i % 3}.5", cart=lambda i: {"items": "2"})
    follow(con, refusal(declare, con, "v.json"))
    assert (total(con, "x", source="'v.json'"), total(con, "cart.items", source="'v.json'")) == (45, 60)


def test_json_prices_in_quotes_are_numbers_and_codes_in_quotes_are_text(con):
    records(person=int, price=lambda i: "12.50", zip=lambda i: "10115", version=lambda i: ["2.1", "2.1.3"][i % 2])
    follow(con, refusal(declare, con, "v.json"))
    assert total(con, "price", "zip LIKE '10%' AND version = '2.1'", "'v.json'") == 187.5


def test_json_codes_that_look_like_amounts_keep_their_spelling(con):
    records(person=int, code=lambda i: ["250.10", "401.9"][i % 2])
    message = refusal(declare, con, "v.json")
    assert "code has numbers in quotes" in message
    follow(con, message, 1)
    assert count(con, "code::VARCHAR = '250.10'", "'v.json'") == 15
    declare(con, "v.json", "privacy_unit := 'person', anyway := true")
    assert count(con, "code::VARCHAR = '250.10'", "'v.json'") == 15


def test_one_persons_amounts_in_quotes_stop_nothing(con):
    usual = [{"person": i, "x": 2.5, "zip": "10115"} for i in range(30)]
    save("v.json", [*map(json.dumps, usual + [{"person": 99, "x": "2.5", "zip": "1.5", "own": "7.5"}] * 500)])
    assert "x DOUBLE, zip VARCHAR" in declare(con, "v.json")


def test_json_codes_stay_text_where_no_amount_is_in_quotes_and_in_a_public_file(con):
    records(person=str, zip=lambda i: "10115")
    declare(con, "v.json")
    save("codes.json", ['{"code": "250.00"}'])
    con.execute("CALL declare_public('codes.json')")
    query = "SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM 'codes.json', 'v.json' GROUP BY code"
    assert con.execute(query).fetchall() == [("250.00",)]
    assert count(con, "zip LIKE '10%'", "'v.json'") == 30


def test_json_numbers_that_are_used_as_text_show_the_declaration_for_text(con):
    records(person=str, zip=lambda i: 10115, cart=lambda i: {"items": 2}, tags=lambda i: ["a"])
    declare(con, "v.json")
    follow(con, refusal(count, con, "zip LIKE '10%'", "'v.json'"))
    assert total(con, "cart.items", "zip LIKE '10%' AND tags[1] = 'a'", "'v.json'") == 60


@pytest.mark.parametrize("lines", [["person,x"], ["person;x", "", ";"]])
def test_a_header_with_no_row_stops_the_declaration(con, lines):
    save("v.csv", lines)
    assert "a header but no row" in refusal(con.execute, "CALL declare_public('v.csv')")
    message = refusal(declare, con)
    assert "a header but no row" in message
    follow(con, message)
    assert count(con) == 0


def test_a_file_with_stated_types_can_get_its_rows_later(con):
    column_of([])
    declare(con, "read_csv('v.csv', types := {'person': 'BIGINT', 'x': 'DOUBLE'})")
    column_of([2.5] * 4)
    assert total(con, "x") == 10


def test_a_row_of_missing_marks_is_a_person(con):
    save("v.csv", ["a,x", *["NA,NA", "1,5"] * 10])
    declare(con, how="one_row_per_person := true")
    assert count(con) == 20


def test_an_offset_among_local_times_is_kept(con):
    con.execute("SET TimeZone = 'UTC'")
    column_of(["2026-03-01T10:00:00+02:00", "2026-03-01T08:00:00", "2026-03-01T08:00:00"] * 10)
    declare(con)
    assert count(con, "hour(x) = 8") == 30


@pytest.mark.parametrize(("cell", "choice"), [("15-Jul-26", 0), ("7/15/26 1:30 PM", 1)])
def test_the_format_for_two_digit_years_is_made_from_the_cells(con, cell, choice):
    column_of([cell] * 20)
    follow(con, refusal(declare, con), choice)
    assert count(con, "x::DATE = '2026-07-15'") == 20


def test_an_option_that_the_declaration_lacks_is_not_ignored(con):
    column_of([10, -99] * 10)
    declare(con)
    assert count(con, source="read_csv('v.csv', header := true, delim := ',', sample_size := -1)") == 20
    query = f"SELECT PRIVATE_SUM(x, {EXACT}, 100) FROM read_csv('v.csv', nullstr := '-99')"
    follow(con, refusal(con.execute, query))
    assert round(con.execute(query).fetchall()[0][0]) == total(con, "x") == 100
