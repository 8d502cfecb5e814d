"""A folder with a database and its files. `version_1.sqlite` is the ledger that commit ed335b6 wrote for it.

That commit ran `write_files`, `TABLES` and then `SESSION`, in /srv/clinic. Never write the ledger again.
"""

from pathlib import Path

import duckdb

TABLES = """
    CREATE TABLE conditions AS FROM 'conditions.csv';
    CREATE TABLE regions AS FROM (VALUES (0, 'north'), (1, 'south')) t(id, name);
    CREATE VIEW southern AS FROM regions WHERE id = 1;
    CREATE TABLE staging AS FROM 'visits.csv';
    CREATE TABLE diagnoses AS SELECT s.* FROM staging s JOIN conditions USING (code);
    CREATE TABLE lab AS SELECT i % 200 AS visit, i % 9 AS result FROM range(500) t(i);
    CREATE TABLE seen AS SELECT DISTINCT code FROM diagnoses;
    CREATE VIEW renamed AS SELECT patient AS who, code FROM 'survey.parquet';
"""
JOB = "SELECT PRIVATE_MEDIAN(age, 0.01, lower := 0, upper := 120, release_id := 'median age') AS age FROM diagnoses"
WINNER = "SELECT PRIVATE_ARGMAX(count(*), 100, 1) AS code FROM {} c JOIN {} d USING (code) GROUP BY c.code"
SESSION = f"""
    CALL set_privacy_budget(1e6);
    CALL declare_public('conditions'); CALL declare_public('regions'); CALL declare_public('southern');
    CALL declare_public('conditions.csv'); CALL declare_public($$read_parquet('lists')$$);
    CALL declare_private('diagnoses', privacy_unit := 'patient');
    CALL declare_private('lab', via := 'visit = diagnoses.visit');
    CALL declare_private('visits.csv', privacy_unit := 'patient');
    CALL declare_private('lake/*/*.parquet', privacy_unit := 'patient');
    CALL declare_private('renamed', privacy_unit := 'who');
    CALL declare_domain('diagnoses.code', 'conditions.code');
    CALL declare_domain('visits.csv.age', lower := 0, upper := 120, step := 1);
    CREATE TABLE best AS {WINNER.format("conditions", "diagnoses")};
    {JOB};
"""


def write_files():
    codes = ["asthma", "flu", "flu", "gout"]
    Path("conditions.csv").write_bytes(b"code\nasthma\nflu\ngout\n")
    rows = (f"{i},{i // 2},{codes[i // 2 % 4]},{i % 2},{20 + i // 2 % 51},03/07/2026\n" for i in range(200))
    Path("visits.csv").write_bytes("".join(["visit,patient,code,region,age,day\n", *rows]).encode())
    Path("lists").mkdir()
    duckdb.connect().execute("""
        COPY (FROM 'visits.csv') TO 'survey.parquet';
        COPY (FROM 'visits.csv') TO 'lake' (FORMAT parquet, PARTITION_BY region);
        COPY (FROM 'conditions.csv') TO 'lists/codes.parquet'""").close()
