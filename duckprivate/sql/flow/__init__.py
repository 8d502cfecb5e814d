"""Follow the rows and columns of any query, to see which rows of its sources bear on each row of its result.

The labels prove a release private, and refuse whatever they cannot guard. This describes SQL that we do not run,
before anyone need have said who the people are, so it takes every function and needs no types. It raises
`PrivacyError` on what it cannot follow.
"""

from collections.abc import Callable, Sequence

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.policy.history import spread
from duckprivate.sql.flow.queries import Flow, type_named
from duckprivate.sql.trees import Node, column, fold, select, tag

__all__ = ["Flow", "people_beneath", "type_named"]


def people_beneath(view: Node, label: str, names: Callable[[Node], Sequence[str]]) -> tuple[dict[int, Node], bool]:
    """The term that gives one column of a view, by the `id` of each source's item.

    Also whether the view takes the rows of its one undeclared source one by one.
    """
    try:
        flow = Flow(select([exp.Star()], view), names)
    except PrivacyError:
        return {}, False
    value = next((each.value for each in flow.outputs if fold(each.name) == fold(label)), exp.Null())
    terms = spread(flow.terms(value), flow.links, column)
    undeclared = [each for each in flow.occurrences if not tag(each.item, "declaration")]
    is_row_wise = len(undeclared) == 1 and undeclared[0].grain is None
    return {id(flow.occurrences[index].item): term for index, term in terms.items()}, is_row_wise
