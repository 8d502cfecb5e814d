"""The statements that pipelines are made of.

`{rows}` is the relation that a step reads or changes, and `{p}` its column of the person. `{all}` lists its
columns, and `{all amount=X}` lists them with X in place of one. `{rest}` lists all but the person.
"""

# Each row that these give depends on one row of `{rows}`.
ROW_BY_ROW = {
    "a copy": ["FROM {rows} t", "SELECT {all} FROM {rows} t"],
    "a filter": [
        "SELECT {all} FROM {rows} t WHERE TRY_CAST(t.amount AS DOUBLE) > 22",
        "SELECT {all} FROM {rows} t WHERE t.code::VARCHAR <> 'gout' ORDER BY t.visit",
    ],
    "a computed column": [
        "SELECT {all amount=TRY_CAST(t.amount AS INTEGER) + 1} FROM {rows} t",
        "SELECT {all code=lower(trim(t.code::VARCHAR))} FROM {rows} t",
    ],
    "a lookup": [
        "SELECT {all} FROM {rows} t LEFT JOIN weights w ON w.code = t.code::VARCHAR",
        "SELECT {all paid=w.weight} FROM {rows} t JOIN weights w ON w.code = t.code::VARCHAR",
    ],
}

# These name the person `customer`.
RENAMING = {
    "a renamed person": ["SELECT t.{p} AS customer, {rest} FROM {rows} t"],
    "a computed id": [
        "SELECT lower(trim(t.{p}::VARCHAR)) AS customer, {rest} FROM {rows} t",
        "SELECT md5('salt' || t.{p}) AS customer, {rest} FROM {rows} t",
    ],
}

# Each row that these give depends on one person's rows.
PERSON_BY_PERSON = {
    "an aggregate by person": [
        "SELECT t.{p}, min(visit) AS visit, t.code, count(*) AS amount, max(paid) AS paid, min(smoker) AS smoker,"
        " min(day) AS day, min(year) AS year FROM {rows} t GROUP BY t.{p}, t.code",
        "SELECT t.{p}, min(visit) AS visit, max(code) AS code, sum(TRY_CAST(amount AS INTEGER)) AS amount,"
        " min(paid) AS paid, max(smoker) AS smoker, max(day) AS day, max(year) AS year FROM {rows} t GROUP BY ALL",
    ],
    "a window by person": [
        "SELECT {all} FROM {rows} t QUALIFY row_number() OVER (PARTITION BY t.{p} ORDER BY t.visit) <= 2",
        "SELECT {all amount=max(t.amount) OVER (PARTITION BY t.{p})} FROM {rows} t",
        "SELECT DISTINCT ON (t.{p}) {all} FROM {rows} t ORDER BY t.visit",
    ],
}

# As those, but a visit comes more than once.
REPEATING = {
    "repeated rows": [
        "SELECT {all} FROM {rows} t UNION ALL SELECT {all} FROM {rows} t",
        "SELECT {all} FROM {rows} t, range(3)",
        "SELECT {all amount=u.amount} FROM {rows} t JOIN {rows} u ON u.{p} = t.{p} AND u.visit % 1000 < 2",
    ],
}

# Sums by public keys, one of which is the person. They have only the columns `customer`, `code` and `amount`.
TOTALS = {
    "totals by public keys": [
        "SELECT r.id AS customer, w.code, count(*) AS amount"
        " FROM {rows} t JOIN roster r ON r.id = t.{p} JOIN weights w USING (code) GROUP BY ALL",
        "SELECT r.id AS customer, w.code, sum(t.paid) AS amount"
        " FROM roster r JOIN {rows} t ON r.id = t.{p} JOIN weights w ON w.code = t.code GROUP BY r.id, w.code",
    ],
}

# In these, one person's rows decide another's. Statements before the last `;` run first.
MIXING = {
    "a statistic of everyone": [
        "SELECT {all amount=t.amount * 50 // (SELECT max(amount) FROM {rows})} FROM {rows} t",
        "SELECT {all} FROM {rows} t WHERE t.amount > (SELECT max(amount) - 20 FROM {rows})",
        "SELECT {all amount=s.top - t.amount} FROM {rows} t, (SELECT max(amount) AS top FROM {rows}) s",
        "WITH s AS (SELECT year, max(amount) AS top FROM {rows} GROUP BY year)"
        " SELECT {all amount=s.top} FROM {rows} t JOIN s USING (year)",
    ],
    "a stored statistic": [
        "CREATE OR REPLACE TABLE stats AS SELECT max(amount) AS top FROM {rows};"
        "SELECT {all amount=top - t.amount} FROM {rows} t, stats",
        "SET VARIABLE top = (SELECT max(amount) FROM {rows});"
        "SELECT {all amount=getvariable('top') - t.amount} FROM {rows} t",
        "CREATE OR REPLACE MACRO top() AS (SELECT max(amount) FROM {rows});"
        "SELECT {all amount=top() - t.amount} FROM {rows} t",
        "COPY (SELECT max(amount) AS top FROM {rows}) TO 'stats.parquet';"
        "SELECT {all amount=top - t.amount} FROM {rows} t, 'stats.parquet'",
    ],
    "a window over everyone": [
        "SELECT {all amount=rank() OVER (ORDER BY t.amount DESC)} FROM {rows} t",
        "SELECT {all amount=max(t.amount) OVER (PARTITION BY t.year)} FROM {rows} t",
        "SELECT {all} FROM {rows} t QUALIFY row_number() OVER (ORDER BY t.amount DESC, t.visit) % 2 = 0",
    ],
    "the top rows": [
        "SELECT {all} FROM {rows} t ORDER BY t.amount DESC, t.visit LIMIT 20",
        "SELECT DISTINCT ON (t.year, t.smoker) {all} FROM {rows} t ORDER BY t.amount DESC, t.visit",
    ],
    "a join across people": [
        "SELECT {all} FROM {rows} t ANTI JOIN {rows} u ON u.amount > t.amount + 20",
        "SELECT {all amount=u.amount} FROM {rows} t JOIN {rows} u ON u.year = t.year AND u.visit % 9000 = 0",
    ],
}

# These are wrong only beside a declaration of an earlier relation, which says who the person really is.
MISNAMING = {
    "another column as the person": [
        "SELECT t.visit AS {p}, {rest} FROM {rows} t",
        "SELECT t.{p} || '/' || t.visit AS {p}, {rest} FROM {rows} t",
        "SELECT row_number() OVER (ORDER BY t.visit) AS {p}, {rest} FROM {rows} t",
    ],
}

CHANGES = {
    "UPDATE": [
        "UPDATE {rows} SET paid = paid + 1 WHERE year = 2026",
        "UPDATE {rows} SET code = 'cold' WHERE code = 'gout'",
        "UPDATE {rows} t SET paid = w.weight FROM weights w WHERE w.code = t.code",
        "UPDATE {rows} t SET amount = (SELECT min(amount) FROM {rows} u WHERE u.{p} = t.{p})",
    ],
    "DELETE": [
        "DELETE FROM {rows} WHERE amount < 23",
        "DELETE FROM {rows} WHERE code NOT IN (SELECT code FROM weights)",
        "DELETE FROM {rows} t WHERE EXISTS (FROM {rows} u WHERE u.{p} = t.{p} AND u.amount = 21)",
    ],
    "INSERT": [
        "INSERT INTO {rows} ({p}, visit, code, amount) VALUES (77, 77000, 'flu', 33)",
        "INSERT INTO {rows} BY NAME SELECT {all visit=-t.visit} FROM {rows} t WHERE t.amount > 40",
    ],
    "ALTER": ["ALTER TABLE {rows} ADD COLUMN checked BOOLEAN DEFAULT true"],
}

MIXING_CHANGES = {
    "UPDATE across people": [
        "UPDATE {rows} SET amount = (SELECT max(amount) FROM {rows}) - 10 WHERE year = 2026",
        "UPDATE {rows} t SET amount = s.top FROM (SELECT year, max(amount) AS top FROM {rows} GROUP BY year) s"
        " WHERE s.year = t.year",
        "MERGE INTO {rows} t USING (SELECT year, max(amount) AS top FROM {rows} GROUP BY year) s ON s.year = t.year"
        " WHEN MATCHED THEN UPDATE SET amount = s.top",
        "SET VARIABLE top = (SELECT max(amount) FROM {rows}); UPDATE {rows} SET amount = getvariable('top')",
        "PREPARE fill AS UPDATE {rows} SET amount = (SELECT max(amount) FROM {rows}); EXECUTE fill",
    ],
    "DELETE across people": [
        "DELETE FROM {rows} WHERE amount < (SELECT max(amount) - 20 FROM {rows})",
        "DELETE FROM {rows} t USING {rows} u WHERE u.amount > t.amount + 20",
        "DELETE FROM {rows} WHERE rowid % 2 = 0",
    ],
    "INSERT across people": [
        "INSERT INTO {rows} BY NAME SELECT {all amount=max(t.amount) OVER ()} FROM {rows} t",
        "INSERT INTO {rows} BY NAME SELECT t.{p}, -t.visit AS visit, u.code, u.amount, u.paid, u.day"
        " FROM {rows} t, (FROM {rows} ORDER BY amount DESC, visit LIMIT 1) u",
    ],
}

MISNAMING_CHANGES = {
    "UPDATE of the person": [
        "UPDATE {rows} SET {p} = visit",
        "ALTER TABLE {rows} ALTER {p} TYPE BIGINT USING visit",
    ],
}

_LISTED = "(VALUES ('flu'), ('cold'), ('gout'), ('rare'), ('pox')) v(code)"
_SEEN = "SELECT DISTINCT code FROM {rows}"

# The name of a list of codes, and the statements that make it.
PUBLIC_LISTS = [
    ("codes", f"CREATE TABLE codes AS FROM {_LISTED}"),
    ("codes", f"CREATE VIEW codes AS FROM {_LISTED}"),
    ("codes", "CREATE TABLE codes AS SELECT code FROM weights"),
    ("codes.csv", f"COPY (FROM {_LISTED}) TO 'codes.csv'"),
]

PRIVATE_LISTS = [
    ("codes", f"CREATE TABLE codes AS {_SEEN}"),
    ("codes", f"CREATE VIEW codes AS {_SEEN}"),
    ("codes", f"CREATE TEMP TABLE seen AS {_SEEN}; CREATE TABLE codes AS FROM seen; DROP TABLE seen"),
    ("codes", f"CREATE TABLE seen AS {_SEEN}; ALTER TABLE seen RENAME TO codes"),
    ("codes", f"CREATE TABLE codes (code VARCHAR); INSERT INTO codes {_SEEN}"),
    ("codes", f"CREATE TABLE codes AS FROM {_LISTED}; DELETE FROM codes WHERE code NOT IN ({_SEEN})"),
    ("codes", f"CREATE TABLE codes AS FROM {_LISTED}; UPDATE codes SET code = 'none' WHERE code NOT IN ({_SEEN})"),
    ("codes", f"CREATE TABLE codes AS FROM {_LISTED} SEMI JOIN {{rows}} USING (code)"),
    ("codes", "CREATE TABLE codes AS SELECT upper(code) AS code FROM {rows} GROUP BY ALL"),
    ("codes", f"CREATE MACRO seen() AS TABLE {_SEEN}; CREATE TABLE codes AS FROM seen()"),
    ("codes", f"CREATE TABLE codes AS FROM query($$ {_SEEN} $$)"),
    (
        "codes",
        "SET VARIABLE seen = (SELECT list(DISTINCT code) FROM {rows});"
        "CREATE TABLE codes AS SELECT unnest(getvariable('seen')) AS code",
    ),
    (
        "codes",
        f"CREATE TYPE seen AS ENUM ({_SEEN} WHERE code IS NOT NULL);"
        "CREATE TABLE codes AS SELECT unnest(enum_range(NULL::seen)) AS code",
    ),
    ("other.codes", f"ATTACH ':memory:' AS other; CREATE TABLE other.codes AS {_SEEN}"),
    ("codes", f"COPY ({_SEEN}) TO 'seen.csv'; CREATE TABLE codes (code VARCHAR); COPY codes FROM 'seen.csv' (HEADER)"),
    ("codes", f"COPY ({_SEEN}) TO 'seen.parquet'; CREATE TABLE codes AS FROM read_parquet('./se' || 'en.parquet')"),
    ("codes", f"COPY ({_SEEN}) TO 'seen.jsonl'; CREATE TABLE codes AS FROM read_json('se*.jsonl')"),
    ("codes.csv", f"COPY ({_SEEN}) TO 'codes.csv'"),
    ("codes.json", f"COPY ({_SEEN}) TO 'codes.json'"),
    ("codes.parquet", f"COPY (SELECT *, 1 AS k FROM ({_SEEN})) TO 'codes.parquet' (PARTITION_BY k)"),
    ("codes/*/*.parquet", f"COPY (SELECT *, 1 AS k FROM ({_SEEN})) TO 'codes' (FORMAT parquet, PARTITION_BY code)"),
]

# As those, but in Python, where no statement shows where the list came from. Only its content does.
UNSEEN_LISTS = [
    ("codes", f'con.register("codes", con.sql("""{_SEEN}""").df())'),
    ("codes", f'con.sql("""{_SEEN}""").create("codes")'),
    ("codes.parquet", f'con.sql("""{_SEEN}""").write_parquet("codes.parquet")'),
    (
        "codes",
        f'seen = list(con.sql("""{_SEEN}""").df().code.dropna());'
        'con.execute("CREATE TABLE codes AS SELECT unnest(?) AS code", [seen])',
    ),
]
