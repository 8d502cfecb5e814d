"""`dbt build`, twice, on the example project with some more models, of which some are mistakes."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

import duckprivate

pytestmark = pytest.mark.xdist_group("dbt")

EXAMPLE = Path(__file__).parent.parent / "examples" / "dbt"

TABLE = "{{ config(materialized='table') }}"
PUBLIC = """{{ config(materialized='table', post_hook="CALL declare_public('{{ this }}')") }}"""
COUNT = "select PRIVATE_COUNT({}) as patients from {{{{ ref('diagnoses') }}}}"
MODELS = {
    "as_view": COUNT.format(0.1),
    "wrapped_view": f"from private_query($$ {COUNT.format(0.1)} $$)",
    "inlined": "{{ config(materialized='ephemeral') }}" + COUNT.format(0.1),
    "reads_inlined": TABLE + "from {{ ref('inlined') }}",
    "wrapped_table": TABLE + f"from private_query($$ {COUNT.format(0.01)} $$)",
    "history": PUBLIC.replace("table", "incremental") + COUNT.format(0.02),
    "exported": PUBLIC.replace("'table'", "'external', location='count.csv'") + COUNT.format(0.03),
    "reads_both": TABLE
    + "select PRIVATE_MODE(patients, 1) as n from (from {{ ref('history') }} union from {{ ref('exported') }})",
    "edition": TABLE + COUNT.format("0.00001, release_id := 'edition 1'"),
    "dear": TABLE + COUNT.format(1.5),
    "codes": PUBLIC + "select distinct code from {{ ref('diagnoses') }}",
    "copied": TABLE + "from {{ ref('diagnoses') }}",
    "reads_copied": TABLE + "select PRIVATE_COUNT(0.1) from {{ ref('copied') }}",
    "staged": "{{ config(materialized='ephemeral') }} from {{ ref('diagnoses') }} where year = 2026",
    "reads_staged": TABLE + "select PRIVATE_COUNT(0.04) as patients from {{ ref('staged') }}",
    "balance": TABLE + "select total from privacy_budget()",
}
PYTHON_MODEL = """
def model(dbt, session):
    dbt.ref("diagnoses")
    return session.sql("SELECT PRIVATE_COUNT(0.05) AS patients FROM diagnoses")
"""
UNIT_TEST = """
unit_tests:
  - name: the_clear_winner_wins
    model: busiest_specialty
    given:
      - input: ref('recent_diagnoses')
        format: sql
        rows: "select i as patient_id, if(i < 200, 'x', 'y') as specialty from range(201) t(i)"
    expect:
      rows: [{specialty: x}]
"""


@dataclass(frozen=True)
class Build:
    errors: dict  # the message of each node that failed
    passed: set
    charges: Counter  # how often each eps has been charged so far
    tables: dict


def build(project):
    environment = {**os.environ, "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
    dbt = Path(sys.executable).with_name("dbt")
    run = subprocess.run([dbt, "build"], cwd=project, env=environment, capture_output=True, text=True)
    assert run.returncode == 1, run.stdout + run.stderr
    results = json.loads((project / "target" / "run_results.json").read_text())["results"]
    with duckprivate.connect(project / "clinic.duckdb", ledger=project / "budget.privacy") as con:
        names = con.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'").fetchall()
        return Build(
            {each["unique_id"].split(".")[-1]: each["message"] for each in results if each["status"] == "error"},
            {each["unique_id"].split(".")[-1] for each in results if each["status"] in ("success", "pass")},
            Counter(eps for (eps,) in con.execute("SELECT eps FROM privacy_ledger() WHERE eps > 0").fetchall()),
            {name: con.table(name).fetchall() for (name,) in names},
        )


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    project = tmp_path_factory.mktemp("dbt") / "clinic"
    shutil.copytree(EXAMPLE, project, ignore=shutil.ignore_patterns("*.duckdb*", "target"))
    with (project / "profiles.yml").open("a") as profile:
        profile.write("          config: {ledger: budget.privacy}\n")
    for name, sql in MODELS.items():
        (project / "models" / f"{name}.sql").write_text(sql)
    (project / "models" / "unit.yml").write_text(UNIT_TEST)
    (project / "models" / "in_python.py").write_text(PYTHON_MODEL)
    first = build(project)
    (project / "models" / "codes.sql").write_text(PUBLIC + "select code from {{ ref('conditions') }}")
    (project / "models" / "dear.sql").write_text(TABLE + COUNT.format(4))
    return first, build(project)


def test_the_example_gives_its_answers_on_both_runs(builds):
    for each in builds:
        assert {"busiest_specialty", "top_condition", "the_clear_winner_wins"} <= each.passed, each.errors
        assert each.tables["busiest_specialty"] == [("cardiology",)]
        assert each.tables["top_condition"] == [("hypertension",)]


def test_only_the_mistakes_fail(builds):
    always = {"as_view", "wrapped_view", "reads_inlined"}
    assert [set(each.errors) for each in builds] == [always | {"codes"}, always | {"dear"}]


def test_each_model_is_charged_once_for_each_build(builds):
    each_time = Counter([0.5, 0.5, 0.01, 0.02, 0.03, 0.04, 0.05, 0.1])
    once = Counter([0.00001, 1.5])
    assert [each.charges for each in builds] == [once + each_time, once + each_time + each_time]


@pytest.mark.parametrize(
    ("model", "place"),
    [("as_view", "a view"), ("wrapped_view", "a view"), ("reads_inlined", "the ephemeral model inlined")],
)
def test_a_release_must_be_stored(builds, model, place):
    assert f"a release cannot stand in {place}" in builds[0].errors[model]
    assert "materialized='table'" in builds[0].errors[model]


def test_a_model_made_from_private_data_is_not_public_until_it_is_rewritten(builds):
    first, second = builds
    assert re.search("cannot be public: it was made from .*private.* diagnoses", first.errors["codes"])
    assert "codes" not in first.tables
    assert len(second.tables["codes"]) == 6


def test_a_stored_copy_keeps_its_person(builds):
    for each in builds:
        assert each.tables["reads_copied"] == [(pytest.approx(3000, abs=200),)]


def test_a_release_id_keeps_the_answer_and_an_incremental_model_adds_one(builds):
    first, second = builds
    assert first.tables["edition"] == second.tables["edition"]
    assert [len(each.tables["history"]) for each in builds] == [1, 2]


def test_a_model_that_the_budget_does_not_cover_keeps_its_table(builds):
    first, second = builds
    assert "the privacy budget does not cover this statement" in second.errors["dear"]
    assert second.tables["dear"] == first.tables["dear"] == [(pytest.approx(3000, abs=20),)]
    assert second.tables["balance"] == [(5,)]
