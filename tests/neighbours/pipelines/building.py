"""Build a pipeline with its newcomer and without, each in a folder of its own."""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

import duckprivate
from duckprivate.errors import InternalError, PrivacyError
from tests.neighbours.cases import Case
from tests.neighbours.check import Broken, NotComparable, RefusalDiffers, Verdict, check, without_leaver
from tests.neighbours.pipelines.steps import Pipeline, Step
from tests.probe import Inspection, inspect


def arrival(case: Case) -> str:
    """When the newcomer's rows come: 'before' the declarations or 'after'."""
    return case.world.arrivals[case.seed % len(case.world.arrivals)]


class Site:
    """One run of a pipeline's steps. `errors` has what each step that failed raised, by its position."""

    def __init__(self, pipeline: Pipeline, arrives: str, folder: Path) -> None:
        self.pipeline, self.arrives, self.folder = pipeline, arrives, folder
        self.errors: dict[int, duckdb.Error] = {}
        self._held = [[] for _ in pipeline.sources]
        folder.mkdir(parents=True)
        with chdir(folder):
            self.con = self._connect()
            self.con.execute("CALL set_privacy_budget('inf')")
            for index, step in enumerate(pipeline.steps):
                try:
                    self._run(step)
                except duckdb.Error as error:
                    self.errors[index] = error

    def _connect(self):
        if Step("reopen") in self.pipeline.steps:
            return duckprivate.connect("site.duckdb", config={"threads": 1})
        return duckprivate.connect(config={"threads": 1}, ledger=":memory:")

    def _run(self, step: Step) -> None:
        if step.kind == "sql":
            self.con.execute(step.text).fetchall()
        elif step.kind == "python":
            exec(step.text, {"con": self.con})
        elif step.kind == "reopen":
            self.con.close()
            self.con = self._connect()
        else:
            is_late = step.text == "all"
            rows = self.pipeline.rows(is_late, self.arrives == "before" or (is_late and self.arrives == "after"))
            for source, wanted, held in zip(self.pipeline.sources, rows, self._held):
                source.put(self.con, wanted, held)
            self._held = rows


class OnPipelines:
    """A `Look` that keeps the latest pipeline's sites."""

    def __init__(self) -> None:
        self._pipeline, self._folder = None, None
        self._sites: dict[str, Site] = {}
        self._answers: dict[int, Inspection | str] = {}  # without the newcomer, for each query

    def __call__(self, case: Case, without: int | None, how=inspect) -> Inspection:
        site = self.site(case.world, arrival(case) if without is None else "never")
        with chdir(site.folder):
            try:
                return how(site.con, case.query, salt=case.seed // len(case.world.arrivals))
            except PrivacyError as error:
                raise type(error)(str(error).replace(str(site.folder), ".")) from None

    def site(self, pipeline: Pipeline, arrives: str) -> Site:
        if pipeline is not self._pipeline:
            self.close()
            self._pipeline, self._folder = pipeline, TemporaryDirectory(prefix="neighbours-")
        if arrives not in self._sites:
            self._sites[arrives] = Site(pipeline, arrives, Path(self._folder.name).resolve() / arrives)
        return self._sites[arrives]

    def check(self, case: Case) -> Verdict:
        has_stopped = self._compare_steps(case)
        question = case.seed // len(case.world.arrivals)
        if question not in self._answers:
            self._answers[question] = without_leaver(case, self)
        try:
            return check(case, self, self._answers[question])
        except RefusalDiffers as error:
            if case.world.may_stop or (has_stopped and error.is_refused_twice):
                raise NotComparable("a declaration stopped to ask, or stopped being true") from None
            raise

    def _compare_steps(self, case: Case) -> bool:
        """Whether a step stopped on one side only. In a safe pipeline, none may unless the newcomer gave it cause."""
        pipeline = case.world
        whole, less = (self.site(pipeline, each).errors for each in (arrival(case), "never"))
        for index, error in sorted((whole | less).items()):
            said = f"{pipeline.steps[index].text}\n{error}"
            if isinstance(error, InternalError):
                raise Broken(f"a step failed: {said}")
            if (index in whole) == (index in less):
                continue
            if not isinstance(error, PrivacyError):
                raise NotComparable("DuckDB's own statement failed on the odd row")
            if index in whole and "was ordered or compared as text" in str(error):
                raise NotComparable("a declaration stopped, since the odd row had swayed DuckDB's own statement")
            if pipeline.is_safe and not pipeline.may_stop:
                raise Broken(f"a step stopped only {'with' if index in whole else 'without'} the newcomer: {said}")
        return whole.keys() != less.keys()

    def close(self) -> None:
        while self._sites:
            self._sites.popitem()[1].con.close()
        if self._folder:
            self._folder.cleanup()
        self._pipeline, self._answers = None, {}
