"""One release after its FROM, WHERE and GROUP BY: what all its calls are planned against."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from duckprivate.sql import limits
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.filters import restrict
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.labels.scan import numbered
from duckprivate.sql.labels.scope import Scope
from duckprivate.sql.labels.select import refuse_regrouping
from duckprivate.sql.planning.calls import Call, with_option
from duckprivate.sql.planning.cells import Cells
from duckprivate.sql.planning.plan import Split
from duckprivate.sql.refusals import refuse
from duckprivate.sql.signatures import FILTER
from duckprivate.sql.trees import Node, conjuncts

Data = Mapping[str, Node]  # a call's `candidate`, `utility`, `x` and FILTER, over fields


@dataclass(frozen=True)
class Block:
    context: Context
    relation: Relation
    scope: Scope
    keys: tuple[Node, ...]  # all of GROUP BY
    groups: Cells

    def filtered(self, data: Data) -> "Block":
        """What a call sees through its own FILTER. The groups stay as they are."""
        return replace(self, relation=restrict(self.context, self.relation, conjuncts(data.get(FILTER))))

    def people(self, call: Call) -> Relation:
        """The rows, for a function that weighs people. In public data each row stands for one."""
        refuse_regrouping(self.relation, call.use)
        return self.relation if self.relation.private else numbered(self.context, self.relation, "each public row")

    def split(self, call: Call) -> Split:
        groups = max(self.groups.size, 1)
        if call.trusted:
            return Split(self.groups.size, groups, None, free=False)
        if not self.relation.private:
            return Split(self.groups.size, 1, None, free=True)
        limit = call.groups_per_person or (1 if self.relation.person.is_row or not self.groups.table else None)
        if limit is None:
            # An earlier release's output can give groups, whose number is not known yet.
            most = groups if len(self.context.resolver.releases) == 1 else limits.GROUPS
            raise refuse(
                "the result has several groups, and one person could count in all of them.",
                call.use,
                "Say in how many groups a person may count: their other groups are dropped, and each group draws\n"
                "with eps divided by that number. Lower it only as far as the most groups that one person is in.\n"
                "This drops nobody:",
                with_option(call.use, f"groups_per_person := {most}"),
            )
        return Split(self.groups.size, min(limit, groups), limit if limit < groups else None, free=False)
