"""A long run of the neighbour test: python -m tests.neighbours --cases 20000 --first-seed 0 --jobs 2"""

import argparse
import gc
import sys
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from itertools import groupby
from multiprocessing import get_context
from pathlib import Path
from tempfile import mkdtemp

from tests.neighbours.cases import CASES_PER_WORLD, generate
from tests.neighbours.grammar import SAFE_FORMS
from tests.neighbours.pipelines import questions
from tests.neighbours.pipelines.building import Site, arrival
from tests.neighbours.running import Tally, run_pipelines, run_queries

# How each kind of case is run, and how many seeds in a row share their connections.
_KINDS = {"pipelines": (run_pipelines, questions.CASES_PER_PIPELINE), "queries": (run_queries, CASES_PER_WORLD)}
_PIPELINE_SHARE = 0.85
_SECONDS_BETWEEN_REPORTS = 30


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.neighbours", description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="processes to run in")
    parser.add_argument("--only", choices=_KINDS, help="by default, most cases are pipelines")
    parser.add_argument("--show-pipeline", type=int, metavar="SEED", help="print one case and keep its files")
    parser.add_argument("--show-query", type=int, metavar="SEED", help="print one case as a script")
    parser.add_argument("--without", type=int, metavar="PERSON", help="with --show-query, leave this person out")
    options = parser.parse_args()
    if options.show_pipeline is not None:
        _show_pipeline(options.show_pipeline)
        return 0
    if options.show_query is not None:
        _show_query(options.show_query, options.without)
        return 0
    pipelines = round(options.cases * {"pipelines": 1, "queries": 0, None: _PIPELINE_SHARE}[options.only])
    tallies = _run({"pipelines": pipelines, "queries": options.cases - pipelines}, options.first_seed, options.jobs)
    _report(tallies)
    return any(tally.failures for tally in tallies.values())


def _run(sizes: dict[str, int], first_seed: int, jobs: int) -> dict[str, Tally]:
    batches = [
        (kind, list(seeds))
        for kind, size in sizes.items()
        for _, seeds in groupby(range(first_seed, first_seed + size), lambda seed, kind=kind: seed // _KINDS[kind][1])
    ]
    # The kinds take turns, so that a run that is cut short has tried both.
    batches.sort(key=lambda batch: (batch[1][0] - first_seed) / sizes[batch[0]])
    tallies = {kind: Tally() for kind, size in sizes.items() if size}
    started = reported = time.monotonic()
    # Syntax trees are many small objects, which Python's collector would look over again and again.
    with ProcessPoolExecutor(jobs, get_context("spawn"), gc.set_threshold, (100_000,)) as pool:
        kinds = {pool.submit(_KINDS[kind][0], seeds): kind for kind, seeds in batches}
        for batch in as_completed(kinds):
            kind, tally = kinds[batch], batch.result()
            for failure in tally.failures:
                print(failure, end="\n\n", flush=True)
            tallies[kind].include(tally)
            if time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                done = ", ".join(f"{tallies[each].counts['cases']} of {sizes[each]} {each}" for each in tallies)
                failed = sum(len(each.failures) for each in tallies.values())
                print(f"{reported - started:5.0f} s: {done}, {failed} failed", file=sys.stderr, flush=True)
    return tallies


def _report(tallies: dict[str, Tally]) -> None:
    for kind, tally in tallies.items():
        print(f"\n{kind.capitalize()}")
        for feature, count in sorted(tally.features.items()):
            print(f"{count:6} with {feature} ({tally.accepted_features[feature]} accepted)")
        for reason, count in tally.refusals.most_common():
            print(f"{count:6} safe cases refused: {reason}")
        for reason, count in tally.apart.most_common():
            print(f"{count:6} not compared: {reason}")
        forms = SAFE_FORMS if kind == "queries" else questions.FORMS
        unseen = {(name, each) for name in forms for each in forms[name]} - tally.accepted_forms
        print(f"{len(unseen):6} safe forms in no accepted case", *sorted(unseen)[:10], sep="\n       ")
    print()
    for kind, tally in tallies.items():
        counts = ", ".join(f"{count} {label}" for label, count in tally.counts.items())
        print(f"{kind}: {counts}, {tally.apart.total()} not compared, {len(tally.failures)} failed")
    if any(tally.failures for tally in tallies.values()):
        print("To see a case: python -m tests.neighbours --show-pipeline SEED, or --show-query SEED [--without PERSON]")


def _show_query(seed: int, without: int | None) -> None:
    case = generate(seed)
    print(case.world.tables(without), case.world.policy, sep="\n")
    print(f"CALL set_privacy_budget('inf');\n{case.query};")


def _show_pipeline(seed: int) -> None:
    case, folder = questions.generate(seed), Path(mkdtemp(prefix="neighbours-"))
    pipeline = case.world
    sites = [Site(pipeline, each, folder / each) for each in (arrival(case), "never")]
    print(f"-- {'; '.join(sorted(pipeline.features))}")
    print(f"-- The newcomer arrives {arrival(case)} the declarations. The files of both sides are in {folder}.")
    print(f"-- The last of their {len(pipeline.newcomer)} rows: {pipeline.newcomer[-1]}")
    for index, step in enumerate(pipeline.steps):
        print(f"{step.text};" if step.kind == "sql" else f"-- {step.kind} {step.text}")
        for site in sites:
            if error := site.errors.get(index):
                print(f"-- Where the newcomer arrives {site.arrives}: {str(error).splitlines()[0]}")
    print(f"{case.query};")


if __name__ == "__main__":
    sys.exit(main())
