"""Keep each row to one person: private rows combine only where their people are equal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql.fields import Field, field_of
from duckprivate.sql.labels.relation import Person, Relation
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import Node, binary, called, unique

NUMBERED = "numbered in "  # starts a mark on an id that a step made by counting the rows


@dataclass(frozen=True)
class Link:
    """A condition's claim that two rows belong to one person."""

    left: Field
    right: Field

    @property
    def proof(self) -> Node:
        """Added to the query, so that the claim holds whatever the data is."""
        return binary(exp.EQ, self.left.node, self.right.node)


def links(conditions: Sequence[Node]) -> list[Link]:
    found = []
    for condition in conditions:
        if isinstance(condition, exp.EQ | exp.NullSafeEQ):
            left, right = field_of(condition.this), field_of(condition.expression)
            if left and right and left.identifies & right.identifies:
                found.append(Link(left.person or left, right.person or right))
    return [link for link in found if link.left.id != link.right.id]


def match(
    people: Sequence[Person], found: Sequence[Link], at_fault: Node | None
) -> tuple[tuple[Person, ...], list[Node]]:
    """The people who are still separate after conditions that filter every row, and the proofs."""
    separate, proofs = list(people), []
    pending = list(found)
    # A link to the outer row's person comes last: it removes one, and so all who were merged with them.
    pending.sort(key=lambda link: not (owner(people, link.left) and owner(people, link.right)))
    for link in pending:
        left, right = owner(separate, link.left), owner(separate, link.right)
        if left is right:
            continue
        if not _equal_exactly(link.left.type, link.right.type):
            raise _different_kinds(link.left.type, link.right.type, at_fault)
        proofs.append(link.proof)
        separate = [person for person in separate if person is not left and person is not right]
        if left and right:
            separate.insert(0, merged(left, right, at_fault, is_filtered=True))
    return tuple(separate), proofs


def refuse_numbered(expression: Node) -> None:
    """Adding a person changes everyone's number, so such an id can only tell people apart within its own table."""
    for node in expression.walk(prune=lambda each: isinstance(each, exp.Query)):
        marks = [_numbering(each) for each in node.iter_expressions()]
        is_key = isinstance(node, exp.Distinct | exp.Window | exp.Is) or called(node) == "count"
        if any(marks) and not is_key and not (isinstance(node, exp.EQ) and marks[0] == marks[1]):
            raise refuse(
                "this id was made by numbering the rows, and its value is used.",
                node,
                "One person would change everyone else's number. Count it or group by it, or use an id of their own.",
            )


def _numbering(node: Node) -> set[str]:
    field = field_of(node)
    return {each for each in field.identifies if each.startswith(NUMBERED)} if field else set()


def owner(people: Sequence[Person], field: Field) -> Person | None:
    return next((person for person in people if field.id in person.aliases), None)


def _equal_exactly(left: str, right: str) -> bool:
    """Integers of two widths are compared in the wider, so one value cannot match several."""
    return left == right or {left, right} <= {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"}


def merged(left: Person, right: Person, at_fault: Node | None, is_filtered: bool = False) -> Person:
    """`is_filtered` says that each row has the left person's id, so that no id is converted."""
    if left.is_row or right.is_row:
        raise unmatched([left, right], at_fault)
    types = left.field.type, right.field.type
    if left.collation != right.collation or not (_equal_exactly(*types) if is_filtered else types[0] == types[1]):
        kinds = (f"{each.name}, {each.field.type} {each.collation}".strip() for each in (left, right))
        raise _different_kinds(next(kinds), next(kinds), at_fault)
    return replace(left, aliases=left.aliases | right.aliases)


def require_one(relation: Relation, at_fault: Node | None) -> None:
    if len(relation.people) > 1:
        raise unmatched(relation.people, at_fault)


def unmatched(people: Sequence[Person], at_fault: Node | None) -> PrivacyError:
    if row := next((person for person in people if person.is_row), None):
        return refuse(
            "a source with one_row_per_person is combined with another private source.",
            at_fault,
            f"The person is {row.name}, so nothing tells which other rows are theirs. Name the person:",
            "CALL declare_private('table', privacy_unit := 'person_column');",
        )
    return refuse(
        "private rows are combined without being matched on the person.",
        at_fault,
        "One person's rows would change what other people's rows add to a score. Join on the person:",
        f"ON {people[0].shown} = {people[-1].shown}",
    )


def identifying(keys: Sequence[Node], person: Person) -> list[Node]:
    """If the keys tell people apart, the fields to add to them so that this is certain. Else nothing."""
    fields = [field.person or field for key in keys if (field := field_of(key)) and field.identifies]
    own = [field for field in fields if field.id in person.aliases]
    return unique(field.node for field in [*own, person.field]) if own else []


def exported(value: Node, relation: Relation) -> Node:
    """A query's output identifies the query's own person or nobody.

    So a link to a field that none of a relation's people owns is a link to the outer row.
    """
    field = field_of(value)
    if field and field.identifies and not owner(relation.people, field.person or field):
        return replace(field, identifies=frozenset()).node
    return value


def _different_kinds(left: str, right: str, at_fault: Node | None) -> PrivacyError:
    return refuse(
        f"the privacy units differ in type or collation: ({left}) and ({right}).",
        at_fault,
        "One value could then match several people. Give both columns the same type and collation.",
    )
