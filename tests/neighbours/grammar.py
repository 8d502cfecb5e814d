"""The SQL that cases are made of. `{name}` is any form of that name, and `{name:u}` the same over the row `u`.

A `source` is any FROM item with `pid` and the payload's columns. The row in hand is `t`.
"""

import re

from tests.neighbours.worlds import PAYLOAD


def forms_of(text: str) -> list[str]:
    """One on each line, or several with a bar between them. A form may be empty."""
    return [form.strip() for line in text.strip().splitlines() for form in re.split(r"(?<!\|)\|(?!\|)", line)]


def _columns(pattern: str, **others: str) -> str:
    return ", ".join(f"{others.get(name, pattern.replace('#', name))} AS {name}" for name in PAYLOAD)


_MIXED = _columns("t.#", x="u.x", n="u.n", place="u.place", note="u.note")
_REDUCED = _columns("{pick}(t.#)", x="{aggregate}", n="count(*)")
_BY_CODE = _columns("{pick}(t.#)", x="{aggregate}", code="t.code", place="t.place")

SAFE = {
    "number": """
        t.n | t.n | t.x | t.x | t.big | t.amount | -t.x | (t.n - 2) | t.big * t.n | t.big + t.big | t.amount * 100
        ({number} + {number}) | ({number} * {number}) | ({number} / {number}) | t.n // t.place | t.big % t.n
        try(CAST(t.note AS INTEGER)) | try(t.note::DOUBLE) | TRY_CAST(t.note AS DECIMAL(4, 1))
        CAST({number} AS TINYINT)
        abs({number}) | ln({number}) | sqrt({number}) | round({number}) | pow({number}, 3) | twice({number})
        sign(1 / t.x) | t.big / 3
        coalesce({number}, 1) | nullif({number}, 0) | greatest({number}, 1) | least({number}, {number})
        CASE WHEN {test} THEN {number} ELSE {number} END | if({test}, 1, -1) | t.flag::INTEGER | (t.n << t.place)
        length({text}) | ascii(t.code) | len(t.tags) | (t.day - DATE '2026-01-01') | hour(t.ts)
        date_diff('day', t.day, t.ts) | epoch(t.ts + INTERVAL 1 YEAR) / 1e9 | extract(month FROM t.day)
    """,
    "text": """
        t.code | t.code | t.note | lower({text}) | trim({text}) | {text} || '' | t.tags[1] | t.tags[t.n]
        substr({text}, 1, t.big) | chr(t.place + 96) | coalesce({text}, 'b') | CAST({number} AS VARCHAR)
        t.code.upper() | split_part(t.note, '-', t.n)
    """,
    "test": """
        t.flag | t.n > 0 | t.x <= 2.5 | t.code <> 'b' | t.place IN (1, 2) | t.x IS NOT NULL | t.day < '2026-02-01'
        {number} > 0 | {number} < 100 | {number} >= {number} | {number} BETWEEN 0 AND 5 | {number} IS DISTINCT FROM 1
        t.place = ANY([1, 3]) | date(t.ts) = t.day
        try(t.n IN (1000, t.note)) | try(CASE t.n WHEN 1000 THEN false WHEN t.note THEN false ELSE true END)
        ({test} OR {test}) | ({test} OR {test}) | ({test} AND {test}) | NOT ({test}) | try(t.note = t.n)
        t.day <= t.ts
        try(CAST(t.note AS INTEGER) > 0) | t.n < 100 | {text} LIKE '%a%' | {text} NOT ILIKE t.note
        try(t.note::DATE) IS NULL
        regexp_matches({text}, '[a1]') | list_contains(t.tags, 'a') | {text} IN ('a', 'b', '1') | isfinite(t.x)
    """,
    "condition": """
        {test} | {test} | {test} | {test} | {test} | {test} AND {test}
        {not} EXISTS (SELECT 1 FROM {source} u WHERE u.pid = t.pid AND {test:u})
        {not} EXISTS (FROM {source} u WHERE t.pid = u.pid AND u.n > t.n) | t.pid {not} IN (SELECT pid FROM {source} u)
        (t.pid, t.code) IN (SELECT pid, code FROM {source} u) | t.code {not} IN (SELECT code FROM kinds WHERE rank < 3)
        t.n {not} IN (SELECT u.n FROM {source} u WHERE u.pid = t.pid)
        TRY_CAST(t.note AS INTEGER) IN (SELECT id FROM regions)
        {not} EXISTS (SELECT 1 FROM kinds k WHERE k.rank > {number}) | t.n < (SELECT max(rank) FROM kinds)
        {value} > 0
    """,
    "value": """
        {number} | {number} | {number} | {number} | {number} | {number} | {number} | {number}
        (SELECT {aggregate:u} FROM {source} u WHERE u.pid = t.pid) | (SELECT u.n FROM {source} u WHERE u.pid = t.pid)
        (SELECT k.rank FROM kinds k WHERE k.code = t.code) | (SELECT count(*) FROM kinds k WHERE k.rank <= {number})
        (SELECT u.x FROM {source} u WHERE u.pid = t.pid ORDER BY u.day LIMIT 1) | (SELECT {number})
        (SELECT max(l.m) FROM kinds k, LATERAL (SELECT sum(r.id + k.rank + {number}) AS m FROM regions r) l)
    """,
    "not": " | NOT",
    "pick": "min | max | first | last | any_value",
    "aggregate": """
        count(*) | sum({number}) | sum({number}) | avg({number}) | min({number}) | max({number}) | median({number})
        count(DISTINCT {text}) | sum(DISTINCT {number}) | count_if({test}) | sum({number}) FILTER (WHERE {test})
        arg_max({number}, t.day) | first({number} ORDER BY t.ts) | mode({number}) | quantile_disc({number}, 0.5)
        quantile_cont({number}, 0.25) | len(list({text})) | length(string_agg({text}, ',')) | bool_or({test})::INTEGER
    """,
    "window": """
        row_number() {over} | rank() {over} | dense_rank() {over} | ntile(2) {over} | cume_dist() {over}
        lag({number}) {over} | lead(t.n, 2, t.big) {over} | first_value({number}) {over} | nth_value(t.x, 2) {over}
        sum({number}) {over} | avg({number}) {framed} | max({number}) {framed} | sum({number}) {framed}
        count(*) {framed} | count(DISTINCT t.code) OVER (PARTITION BY t.pid)
    """,
    "over": """
        OVER (PARTITION BY t.pid) | OVER (PARTITION BY t.pid ORDER BY t.day DESC)
        OVER (PARTITION BY t.code, t.pid ORDER BY {number})
    """,
    "framed": """
        OVER (PARTITION BY t.pid ORDER BY t.ts ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
        OVER (PARTITION BY t.pid ORDER BY {number} RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING)
        OVER (PARTITION BY t.pid ORDER BY t.day DESC RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW)
        OVER (PARTITION BY t.pid ORDER BY t.n GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING)
    """,
    "side": "JOIN | JOIN | LEFT JOIN | RIGHT JOIN | FULL JOIN",
    "matched": """
        t.pid = u.pid | u.pid = t.pid AND t.code = u.code | t.pid = u.pid AND {number} <= {number:u}
        t.pid IS NOT DISTINCT FROM u.pid | t.pid = u.pid AND try(t.note = u.n)
    """,
    "source": f"""
        @visits | @visits | @visits | @visits | @visits | @visits | @orders | @orders | recent | at_least(1)
        (FROM {{source}} t WHERE {{condition}}) | (SELECT * REPLACE ({{value}} AS x) FROM {{source}} t)
        (WITH Kinds AS (FROM {{source}} t) SELECT * FROM KINDS) | (FROM {{source}} t SELECT t.* ORDER BY t.n)
        (SELECT t.pid, {_MIXED} FROM {{source}} t {{side}} {{source}} u ON {{matched}})
        (SELECT pid, {_MIXED} FROM {{source}} t {{side}} {{source}} u USING (pid))
        (SELECT u.pid, {_MIXED} FROM {{source}} t, {{source}} u WHERE {{matched}})
        (SELECT t.pid, {_MIXED} FROM {{source}} t ASOF JOIN {{source}} u ON t.pid = u.pid AND t.ts >= u.ts)
        (SELECT t.pid, {_MIXED} FROM {{source}} t, LATERAL (FROM {{source}} w WHERE w.pid = t.pid AND w.n >= t.n) u)
        (SELECT t.* FROM {{source}} t SEMI JOIN {{source}} u ON {{matched}})
        (SELECT t.* FROM {{source}} t ANTI JOIN {{source}} u ON {{matched}})
        (SELECT t.* FROM {{source}} t ANTI JOIN kinds k ON k.code = t.code AND k.rank = 1)
        (SELECT u.pid, t.* FROM @lines t {{side}} @orders u USING (order_id))
        (SELECT u.pid, t.* FROM @parts t JOIN @lines l ON l.line_id = t.line_id JOIN @orders u USING (order_id))
        (SELECT {{all}} FROM {{source}} t UNION ALL SELECT {{all}} FROM {{source}} t)
        (FROM {{source}} t UNION ALL BY NAME SELECT t.pid, t.code, t.place, {{number}} AS x FROM {{source}} t)
        (SELECT {{all}} FROM {{source}} t {{compared}} SELECT {{all}} FROM {{source}} t WHERE {{test}})
        (SELECT t.pid, {_REDUCED} FROM {{source}} t GROUP BY t.pid) | (SELECT DISTINCT * FROM {{source}} t)
        (SELECT t.pid, {_REDUCED} FROM {{source}} t GROUP BY 1 HAVING {{aggregate}} > 0)
        (SELECT t.pid, {_BY_CODE} FROM {{source}} t GROUP BY ALL)
        (SELECT DISTINCT ON (t.pid) * FROM {{source}} t ORDER BY t.day)
        (SELECT * REPLACE ({{window}} AS x) FROM {{source}} t) | (FROM {{source}} t QUALIFY {{window}} <= 2)
        (SELECT * REPLACE (sum(t.n) OVER w AS n) FROM {{source}} t WINDOW w AS (PARTITION BY t.pid))
        (SELECT * REPLACE (unnest(t.tags) AS code) FROM {{source}} t)
        (SELECT t.* REPLACE (e.tag AS code) FROM {{source}} t, unnest(t.tags) e(tag))
    """,
    "all": "t.pid, " + _columns("t.#"),
    "compared": "UNION | EXCEPT | INTERSECT | EXCEPT ALL",
    "kinds": """
        kinds | kinds | kinds | listed | (FROM kinds ORDER BY rank LIMIT 3) | (FROM kinds UNION ALL FROM kinds)
        (FROM (VALUES ('a', 'ant', 'small', 1, 2.0), ('B', 'bee', 'small', 2, 0.5)) v(code, name, family, rank, weight))
    """,
    "to_kinds": """
        ON c.code = t.code | ON c.code = t.code | USING (code) | ON c.code = {text} | ON try(c.rank = t.note)
        ON c.code = t.code AND {test} | ON c.code = t.code AND c.rank < 3 | ON c.rank <= {number}
        ON list_contains(t.tags, c.code) | ON c.code IS NOT DISTINCT FROM t.code | ON c.weight = t.x
    """,
    "to_regions": """
        ON r.id = t.place | ON r.id = t.place | ON r.id = try(t.note::INTEGER) | ON r.id <> t.place | ON r.id = {number}
    """,
    "reaches": ">= | > | <= | <",
    "known_key": """
        t.flag | hour(t.ts) | month(t.day) | dayofweek(t.day) | dayname(t.ts) | strftime(t.day, '%b') | ({test})
        extract(quarter FROM t.day) | CASE WHEN {test} THEN 'yes' WHEN {test} THEN 'maybe' END
    """,
    "declared_key": """
        t.code | t.ts | t.place | t.n | t.x | t.day | upper(t.code) | t.n // 2 | date_trunc('month', t.day)
        coalesce(t.code, 'none')
    """,
    "kinds_key": "c.name | c.name | c.code | c.family | c.weight | c.rank % 2 | upper(c.name) | c.rank > 1",
    "regions_key": "r.region | r.id | r.climate",
    "total": """
        count(*) | count(*) | count({number}) | count_if({test}) | count(*) FILTER (WHERE {test}) | count(*)::DOUBLE
        count(DISTINCT {person}) | count(DISTINCT {person}) FILTER ({test}) | sum({value}) | sum({value})
        count(DISTINCT CASE WHEN {test} THEN {person} END) | coalesce(sum({number}), 0) | sum({number}) FILTER ({test})
    """,
    "rising": """
        {total} | {total} | {total} | {total} + {total} | 3 * {total} | {total} / 4 + 0.1 | least({total}, 4)
        greatest({total}, {total}) | {total} + 9223372036854775807
    """,
    "utility": """
        {rising} | {rising} | {rising} | {rising} | -{total} | {total} - {total} | {factor} * {total}
        {total} - {offset} | -abs({total} - 2 * {total}) | abs({total} - {offset}) + 1 | least({total}, -{total})
        10 - greatest({total}, 2) | {total} * {factor} - {total} / {factor} | 1e300 * {total}
    """,
    "mechanism": " | | | , mechanism := 'permute_and_flip' | , mechanism := 'laplace' | , mechanism := 'exponential'",
    "axis": """
        {value}, #, lower := 0, upper := 10 | {value}, #, lower := -2, upper := 3, step := 0.5 | t.n, # | t.x, #
        {number}, #, domain := [0, 1, 2, 8] | t.day, # | hour(t.ts), # | t.x, #, domain := 'prices.level'
        t.ts, #, lower := '2026-01-01', upper := '2026-01-03', step := INTERVAL 6 HOUR
        t.amount, #, lower := 0, upper := 2000, step := 7
    """,
    "category": """
        t.code, # | {text}, #, domain := ['a', 'b', '1'] | {known_key}, # | {axis}
        try(t.note::INTEGER), #, domain := [1, 2]
    """,
    "filter": "| | | | | | | | FILTER (WHERE {test})",
    "beside": "| | | | , 'label' | , (SELECT count(*) FROM kinds)",
    "after": "| | | | | | ORDER BY ALL | ORDER BY 1 DESC LIMIT 3 | HAVING out0 IS NOT NULL",
}

# Each of these could leak. It may be refused, or else it must keep the promise like any other.
UNSAFE = {
    "number": """
        t.rowid | random() | busiest() | getvariable('v') | factorial(t.n) | len(repeat(t.note, t.place))
        CASE WHEN t.n > 8 THEN error(t.note) ELSE 1 END | date_part(t.note, t.ts) | len(range(t.place))
        (t.note LIKE t.note ESCAPE t.code)::INTEGER | hour(timezone(t.note, t.ts)) | length(strftime(t.ts, t.note))
    """,
    "condition": """
        t.x > (SELECT avg(x) FROM @visits) | t.code IN (SELECT code FROM @orders WHERE n > 8)
        {not} EXISTS (SELECT 1 FROM @visits u WHERE u.n > t.n + 4) | t.n >= ALL (SELECT n FROM @orders)
        EXISTS (SELECT 1 FROM @visits u WHERE u.pid = t.pid OR u.n > 8) | t.n < (SELECT max(t.n) FROM kinds)
        EXISTS (SELECT 1 FROM @visits u WHERE u.pid = u.pid AND u.n > 8) | t.n IN (SELECT pid FROM @orders)
        EXISTS (SELECT 1 FROM kinds k WHERE k.code = t.code AND k.code IN (SELECT code FROM @orders WHERE n > 8))
    """,
    "matched": """
        t.code = u.code | t.pid <> u.pid | t.pid = t.pid | (t.pid = u.pid OR t.n = u.n) | t.pid = u.n | true
        t.pid::INTEGER = u.pid::INTEGER | NOT t.pid = u.pid | t.pid >= u.pid | coalesce(t.pid, u.pid) = u.pid
    """,
    "over": """
        OVER () | OVER (ORDER BY t.pid) | OVER (PARTITION BY t.code ORDER BY t.n) | OVER (PARTITION BY t.pid IS NULL)
    """,
    "window": "ntile(t.n) {over} | lag(t.x, t.big) {over} | sum(t.n) OVER (PARTITION BY t.pid ROWS t.n PRECEDING)",
    "aggregate": """
        stddev(t.x) | product(t.big) | quantile_cont(t.x, t.x) | len(max(t.n, t.place)) | bit_count(bitstring_agg(t.n))
    """,
    "source": f"""
        (FROM @visits ORDER BY n DESC LIMIT 9) | (FROM @visits OFFSET 3) | (FROM @visits USING SAMPLE 9 ROWS)
        (SELECT * REPLACE (t.n AS pid) FROM @visits t) | (SELECT * REPLACE (0 AS pid) FROM @visits t)
        (SELECT DISTINCT ON (code) * FROM @visits) | (SELECT t.pid, {_MIXED} FROM @visits t POSITIONAL JOIN @orders u)
        (SELECT max(t.pid) AS pid, {_REDUCED} FROM @visits t GROUP BY t.code)
        (SELECT t.pid, {_REDUCED} FROM @visits t GROUP BY ROLLUP (t.pid))
        (SELECT t.pid, {_MIXED} FROM @visits t JOIN @survey u USING (code))
        (SELECT t.pid, {_MIXED} FROM @orders t JOIN @lines u ON t.order_id = u.line_id)
        (SELECT t.pid, {_MIXED} FROM @visits t ASOF JOIN @orders u ON t.n >= u.n)
        (SELECT t.pid, {_MIXED} FROM @visits t, LATERAL (FROM @orders w WHERE w.n > t.n LIMIT 1) u)
        (SELECT {{all}} FROM @visits t UNION ALL SELECT t.n, {_columns("t.#")} FROM @orders t)
        (SELECT 1 AS pid, * FROM (FROM @survey UNION ALL FROM @survey))
    """,
    "kinds": """
        seen | (FROM kinds SEMI JOIN @visits USING (code)) | (FROM kinds ANTI JOIN @visits USING (code))
        (FROM kinds WHERE code IN (SELECT code FROM @visits))
        (SELECT DISTINCT k.* FROM kinds k JOIN @visits USING (code))
        (FROM kinds LIMIT (SELECT count(*) // 9 FROM @visits))
    """,
    "known_key": """
        t.note | t.pid | year(t.day) | CASE WHEN t.flag THEN t.note ELSE 'no' END | coalesce(t.note, 'a') | t.tags[1]
        (SELECT max(note) FROM @visits) | (SELECT t.note) | CASE WHEN t.flag THEN busiest() END
    """,
    "total": """
        max(t.n) | avg(t.x) | count(DISTINCT t.code) | sum(DISTINCT t.n) | count(*) * count(*) | count(*) / sum(t.n)
        count(*) * t.n | 5 * abs(sum(t.n)) | greatest(count(t.x), 0) - greatest(count(t.n), 0) | pow(count(*), 2)
        coalesce(sum(t.n), 100) | sum(count(*)) OVER () | count(*) * (SELECT count(*) FROM @orders) | round(sum(t.x))
        CASE WHEN count(*) > 0 THEN 100 ELSE 0 END | abs(count(*)) + abs(count(*))
    """,
    "rising": "count(*) - sum(t.n) | abs(sum(t.n) - 3) | least(count(*), -sum(t.n)) | {factor} * count(*)",
    "axis": "t.big, # | t.n, #, lower := 0, upper := (SELECT max(n) FROM @visits) | t.n, #, domain := '@visits.n'",
    "beside": ", count(*) | , max(t.note) | , t.note | , (SELECT count(*) FROM @visits) | , t.* | , count(*) OVER ()",
    "after": "HAVING count(*) > 2 | ORDER BY count(*) DESC | ORDER BY sum(t.n) LIMIT 1 | HAVING bool_or(t.n > 8)",
}

SAFE_FORMS = {name: forms_of(text) for name, text in SAFE.items()}
UNSAFE_FORMS = {name: forms_of(text) for name, text in UNSAFE.items()}
