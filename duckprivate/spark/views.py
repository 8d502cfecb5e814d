"""Spark's views are not written out as DuckDB's are, so they are judged by their plans."""

from collections.abc import Callable

from duckprivate.policy.declarations import Policy, Private
from duckprivate.policy.keys import overlap
from duckprivate.spark.plans import Plan
from duckprivate.sql.files import Files
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, fold, tag

PREFIX = "spark:"


def require_public(item: Node, plan: Plan, policy: Policy, plan_of: Callable[[str], Plan | None]) -> None:
    source: Source = tag(item, "source")
    for private in _others(source, policy):
        if _shares_rows(plan, private, plan_of):
            raise refuse(
                f"{source.name} cannot be public: it reads the rows of the private source {private.name}.",
                item,
                "Which values occur in private data is itself private: a rare one reveals a person.\n"
                "Make it from a public list of the possible values, or from the output of a release.",
            )


def require_row_wise(item: Node, plan: Plan, declaration: Private, policy: Policy) -> None:
    source: Source = tag(item, "source")
    if step := plan.first_unsafe():
        raise refuse(
            f"the Spark view {source.name} uses {step}, which cannot be guarded.",
            item,
            "It could mix people's rows, fail on one of them, or give other rows when a task is retried.\n"
            "A private view may pick columns, filter and try_cast. Declare the tables beneath it, and write\n"
            "the rest in the release. If each of its rows does owe all to one person, you can store it:",
            "spark.table(...).write.saveAsTable('stored')",
        )
    column = declaration.via.column if declaration.via else declaration.unit
    for beneath in (each for each in _others(source, policy) if _reads(plan, each)):
        if _person(beneath) != _person(declaration) or (plan.redefines(column) if column else plan.has_union):
            raise refuse(
                f"the Spark view {source.name} does not keep the person of {beneath.name}.",
                item,
                f"One person could count as several. Read {beneath.name} itself, and forget the view:",
                f"CALL undeclare({quoted(source.name)});",
            )


def _others(source: Source, policy: Policy) -> list[Private]:
    return [each for key, each in policy.sources.items() if isinstance(each, Private) and key != source.key]


def _shares_rows(plan: Plan, private: Private, plan_of: Callable[[str], Plan | None]) -> bool:
    if not private.source.startswith(PREFIX):
        return any(overlap(private.source, Files().folder(path)) for path in plan.paths)
    theirs = plan_of(private.source)
    return _reads(plan, private) or bool(theirs and plan.shares_rows_with(theirs))


def _reads(plan: Plan, declaration: Private) -> bool:
    return declaration.source in {PREFIX + each for each in plan.names}


def _person(declaration: Private) -> object:
    return fold(declaration.unit or ""), declaration.one_row_per_person, declaration.via
