"""Note how each table is made, so that `policy.owners` can tell whose rows it holds."""

from duckprivate.lineage.writes import noting_write

__all__ = ["noting_write"]
