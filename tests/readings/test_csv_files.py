"""CSV files as people and spreadsheets save them give the clean file's answer, or a stop that names the cause."""

import re
import unicodedata

import duckdb
import pytest

from tests.readings.helpers import EXACT, count, declare, follow, refusal, save, total

VISITS = """person,city,zip,day,cost
ann,Zürich,08001,2026-01-31,1200.5
ann,Oslo,10115,2026-08-02,3.25
bob,Zürich,08001,2026-07-14,40.0
cem,Zürich,08001,2026-12-03,-7.5
dee,São Paulo,01310,2026-09-25,1000.0
"""
CITIES = """city,zip,since,rate
Oslo,10115,2026-01-15,0.5
São Paulo,01310,2026-03-20,2.0
Zürich,08001,2026-07-01,1.5
Turku,20100,2026-02-28,2.5
"""
DECLARE = "CALL declare_public('cities.csv'); CALL declare_private('visits.csv', privacy_unit := 'person')"
RELEASE = f"""SELECT c.city, round(PRIVATE_SUM(v.cost * c.rate, {EXACT}, 1e4, groups_per_person := 4), 3)
              FROM 'visits.csv' v JOIN 'cities.csv' c ON v.city = c.city AND v.zip = c.zip
              WHERE v.day >= c.since GROUP BY c.city"""
ANSWER = [("Oslo", 1.625), ("São Paulo", 2000), ("Turku", 0), ("Zürich", 48.75)]
PRIVATE_VALUES = re.compile(r"\b(ann|bob|cem|dee|1200|2026-08-02)\b")
MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()


def answer(con):
    con.execute(DECLARE)
    return con.execute(RELEASE).fetchall()


def dates(form):
    return lambda text: re.sub(r"20(\d\d)-(\d\d)-(\d\d)", form, text)


def semicolons(text):
    return text.replace(",", ";")


def empty_row(text):
    return "," * text.split("\n")[0].count(",")


ORDINARY = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2).replace("\nZ", "\rZ").replace("\nc", "\rc"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "empty lines": lambda text: "\n" + text.replace("\n", "\n\n", 1) + f"  \n{empty_row(text)}\n\n",
    "all quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "single quotes": lambda text: re.sub(r"[^,\n]+", r"'\g<0>'", text),
    "header in capitals": lambda text: re.sub(r".*", lambda line: line[0].upper(), text, count=1),
    "header repeated": lambda text: text + text.split("\n")[0],
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "trailing separator below the header": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "day first": dates(r"\3.\2.20\1"),
    "month first": dates(r"\2/\3/20\1"),
    "month names": dates(lambda day: f"{day[3]}-{MONTHS[int(day[2]) - 1]}-20{day[1]}"),
    "decimal commas": lambda text: (
        semicolons(text).replace(".", ",").replace(";1200", ";1.200").replace(";1000", ";1\xa0000")
    ),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "money": lambda text: (
        re.sub(r"(-?)(\d+\.\d+)", r'"\1$\2"', text).replace("$1200", "$1,200").replace("-$7.5", "($7.5)")
    ),
    "title": lambda text: f"Report{empty_row(text)}\n{empty_row(text)}\n{text}",
    "export details": lambda text: f"Exported today\n\nBy:,me\n\n{text}".replace("\n", "\r\n"),
    "row of units": lambda text: text.replace("\n", f"\n{empty_row(text)}EUR\n", 1),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "padded": lambda text: re.sub(r"[^,\n]+", "  \\g<0>\t\xa0", text),
    "typed at full width": lambda text: text.replace("Oslo", "Ｏslo").replace(".5\n", ".５\n").replace("-7", "−7"),
}


@pytest.mark.parametrize("variant", ORDINARY)
def test_the_clean_answer(con, variant):
    save("visits.csv", ORDINARY[variant](VISITS))
    save("cities.csv", ORDINARY[variant](CITIES))
    assert answer(con) == ANSWER


def serial(day):
    return str(46022 + [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334][int(day[2]) - 1] + int(day[3]))


DOUBTFUL = {
    "windows-1252": (lambda text: text.encode("cp1252"), "not UTF-8"),
    "utf-16": (lambda text: text.encode("utf-16"), "not UTF-8"),
    "two-digit years": (dates(r"\3/\2/\1"), "two-digit years"),
    "serial dates": (dates(serial), "serial numbers"),
    "units": (lambda text: re.sub(r"(\.\d+)\n", r"\1 kg\n", text), "a unit"),
    "short lines": (lambda text: text + "eve,Oslo\nfay,Oslo\n", "fewer cells"),
}


@pytest.mark.parametrize("variant", DOUBTFUL)
def test_a_stop_names_the_cause_and_its_advice_gives_the_clean_answer(con, variant):
    change, cause = DOUBTFUL[variant]
    save("visits.csv", change(VISITS))
    save("cities.csv", CITIES)
    message = refusal(con.execute, DECLARE)
    assert cause in message
    assert not PRIVATE_VALUES.search(message)
    follow(con, message)
    assert con.execute(RELEASE).fetchall() == ANSWER


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,5\n2,6\n3,7\n", "no line looks like a header"),
        ("", "no line"),
        ("person,city\n1,ZÃ¼rich\n2,ZÃ¼rich\n", "garbled accents"),
        ("person,x\n1.23457E+15,1\n1.23457E+15,2\n", "seem to be rounded"),
        ("person,x\n1,5\n2,6\n3,low\n4,low\n", "half the people"),
        ("person,x\n1,5\n2,6\n3,7\n4,low\n", "over a tenth"),
        ('person,x\n0,"a\nb"\n1,"a\nb"\n2,"c\n3,d\n4,e\n', "never closed"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_stop_names_the_cause(con, content, cause):
    save("v.csv", content)
    assert cause in refusal(declare, con)


@pytest.mark.parametrize(("choice", "expected"), [(0, 2415), (1, 17.4)])
def test_a_point_among_semicolons_is_asked_about(con, choice, expected):
    save("v.csv", "person;x\nann;1.200\nbob;15\ncem;1.200\n")
    follow(con, refusal(declare, con), choice)
    assert total(con, "x") == expected


def test_one_person_does_not_settle_a_date_order(con):
    save("v.csv", ["person,day", *(f"{i},03/07/2026" for i in range(40)), *["40,25/07/2026"] * 50])
    follow(con, refusal(declare, con), 1)
    assert count(con, "month(day) = 3") == 40


def test_another_column_settles_a_date_order(con):
    save("v.csv", ["person,day,seen", *(f"{i},03/07/2026,7/{1 + i % 28}/2026 1:30 PM" for i in range(40))])
    declare(con)
    assert count(con, "month(day) = 3 AND hour(seen) = 13") == 40


def test_anyway_reads_as_duckdb_would(con):
    save("v.csv", ["person,day,x", *(f"{i},03/07/2026,{i % 4 or 'low'}" for i in range(40))])
    assert "overruled" in declare(con, how="privacy_unit := 'person', anyway := true")
    assert count(con, "month(day) = 7 AND x = 'low'") == 10


def test_marks_for_a_missing_value_are_no_misfits_and_stay_in_text(con):
    save(
        "v.csv",
        [
            "person,x,country",
            *(f"{i},{['NA', '-', 'NaN', 5][i % 4]},{['NA', 'NO', 'NO', 'SE'][i % 4]}" for i in range(40)),
        ],
    )
    assert "do not fit" not in declare(con)
    assert (total(con, "x"), count(con, "x IS NULL"), count(con, "country = 'NA'")) == (50, 30, 10)


def test_the_declaration_prints_the_reading_and_what_does_not_fit(con):
    save("v.csv", ["person;x", *(f"{i};{i},5" for i in range(40)), "40;lots", "41;1;2", "42"])
    assert declare(con).splitlines()[1:] == [
        "v.csv is read as CSV split at ';', with person BIGINT, x DOUBLE (a decimal comma)",
        "lines that do not fit, and count for nobody: 2",
        "cells of x that do not fit DOUBLE, and are NULL: 1",
    ]


def test_ids_stay_exact(con):
    save("v.csv", ["person,card,code", *(f"{2**60 + i},{2**61 + i},{i:03}" for i in range(40))])
    declare(con)
    assert (count(con), count(con, f"card = {2**61 + 1}"), count(con, "code LIKE '00%'")) == (40, 1, 10)


def test_an_id_that_is_a_word_among_numbers_is_still_a_person(con):
    save("v.csv", ["person,x", *(f"{i},1" for i in range(40)), *["A17,1", "a17 ,1"] * 20, "guest,1", "n/a,1"])
    assert "person BIGINT" in declare(con)
    assert (count(con), total(con, "x")) == (42, 81)


def test_a_line_of_totals_counts_for_nobody_and_is_no_candidate(con):
    save("v.csv", VISITS + "Total,,,,2236.25\n")
    declare(con)
    assert (count(con), total(con, "cost")) == (4, 2236.25)
    save("cities.csv", CITIES + "Total,,,6.5\n")
    assert "totals" in refusal(con.execute, "CALL declare_public('cities.csv')")


def test_a_public_file_keeps_whole_numbers_and_loses_no_odd_key(con):
    save("k.csv", ["n,code", *(f"{i},{i}" for i in range(30)), ",", "30,X"])
    con.execute("CALL declare_public('k.csv')")
    [(best,)] = con.execute(f"SELECT PRIVATE_ARGMAX({{'n': n, 'code': code}}, n, {EXACT}, 1) FROM 'k.csv'").fetchall()
    assert repr(best) == "{'n': 30, 'code': 'X'}"


@pytest.mark.parametrize(
    ("options", "lines", "condition"),
    [
        ("types := {'x': 'VARCHAR'}", ["person,x", "1,15", "2,25"], "x LIKE '1%'"),
        ("all_varchar := true", ["person,x", "1,15", "2,25"], "x LIKE '1%'"),
        ("dtypes := ['INT', 'DECIMAL(4, 2)']", ["person,x", "1,0.10", "2,0.2"], "x * 3 = 0.3"),
        ("names := ['person', 'x']", ["1,15", "2,25"], "x = 15"),
        ("names := ['person', 'x']", ["id,amount", "1,15", "2,25"], "x < 20 OR x IS NULL"),
        ("columns := {'person': 'TEXT', 'x': 'INT'}, header := false", ["a,15", "b,25"], "x = 15"),
        ("delim := ' ', skip := 1", ["a b", "person x", "1 15", "2 25"], "x = 15"),
        ("nullstr := ['-99']", ["person,x", "1,-99", "2,25"], "x IS NULL"),
        ("dateformat := '%Y%m%d'", ["person,x", "1,20260307", "2,20260407"], "month(x) = 3"),
        ("normalize_names := true", ["Person,Año Fiscal", "1,15", "2,25"], "ano_fiscal = 15"),
        ("filename := true", ["person,x", "1,15"], "filename LIKE '%v.csv'"),
        ("comment := '#'", ["person,x", "#3,15", "1,15", "2,25"], "x = 15"),
    ],
)
def test_the_readers_options_hold_however_a_release_names_the_file(con, options, lines, condition):
    save("v.csv", lines)
    declare(con, f"read_csv('v.csv', {options})")
    assert count(con, condition, "'./v.csv'") == 1


@pytest.mark.parametrize("options", ["delimm := ';'", "types := {'delimm': 'INT'}"])
def test_a_misspelled_option_is_not_ignored(con, options):
    save("v.csv", VISITS)
    assert "delimm" in refusal(declare, con, f"read_csv('v.csv', {options})")


def test_a_row_of_units_is_no_person(con):
    save("v.csv", ["town,area,paid", ",m2,-", ",-,-", *["Bern,1,2"] * 20])
    declare(con, how="one_row_per_person := true")
    assert count(con) == 20
    save("v.csv", ["town,area,paid", *["Bern,1,2"] * 20])
    assert count(con) == 20


def test_files_are_matched_by_their_headers(con):
    save("m/1.csv", ["person,x,y", "1,1,10", "2,2,10"])
    save("m/2.csv", ["y,Person,x", "10,3,4"])
    save("m/3.csv", "")
    declare(con, "m/*.csv")
    assert (total(con, "x", source="'m/*.csv'"), total(con, "x", source="'m/2.csv'")) == (7, 4)
    save("m/3.csv", ["person,x", "4,8"])
    assert "another header" in refusal(total, con, "x", source="'m/*.csv'")
    follow(con, refusal(declare, con, "m/*.csv"))
    assert total(con, "x", "y IS NULL", "'m/*.csv'") == 8


def test_a_reading_error_leaves_the_transaction_open(con):
    save("v.csv.gz", "person\n1\n")
    con.execute("CREATE TABLE kept(a INT); BEGIN; INSERT INTO kept VALUES (1)")
    assert "cannot read" in refusal(declare, con, "v.csv.gz")
    assert con.execute("COMMIT; FROM kept").fetchall() == [(1,)]


UNGUESSABLE = pytest.mark.parametrize(
    ("name", "clean", "odd"),
    [
        ("c.csv", b"id,x\n" + b"".join(b"%d,a\n" % i for i in range(40)), b"3,secret\xe9\n"),
        ("c.csv", b"id,x\n" + b"".join(b"%d,a\n" % i for i in range(40)), b"3,secret\r\n4,c\r5,d\n"),
        ("c.json", b"".join(b'{"id": %d, "x": "a"}\n' % i for i in range(40)), b'{"id": 3, "x": "secret\n'),
    ],
    ids=["encoding", "line ends", "malformed"],
)


@UNGUESSABLE
def test_a_view_is_declared_private_although_duckdb_cannot_read_its_file(con, tmp_path, name, clean, odd):
    (tmp_path / name).write_bytes(clean)
    con.execute(f"CREATE VIEW renamed AS SELECT id AS person, x FROM '{name}'")
    (tmp_path / name).write_bytes(clean + odd)
    with pytest.raises(duckdb.InvalidInputException):
        con.execute(f"CREATE TABLE loaded AS FROM '{name}'")
    con.execute("CALL declare_private('renamed', privacy_unit := 'person')")
    assert con.execute(f"SELECT PRIVATE_COUNT({EXACT}) FROM renamed").fetchall() == [(40,)]


@UNGUESSABLE
def test_a_view_of_a_file_that_duckdb_cannot_read_quotes_no_row(con, tmp_path, name, clean, odd):
    (tmp_path / name).write_bytes(clean)
    con.execute(f"CREATE VIEW listed AS FROM '{name}'")
    (tmp_path / name).write_bytes(clean + odd)
    message = refusal(con.execute, "CALL declare_public('listed')")
    assert "Declare the file itself" in message
    assert "secret" not in message
