"""Differentially private selection in DuckDB SQL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckprivate.connection import Connection, connect
    from duckprivate.errors import BudgetExceeded, LedgerError, PrivacyError
    from duckprivate.mechanisms.accuracy import (
        accuracy,
        eps_for_accuracy,
        small_ball_probability,
        synthesis_design,
    )
    from duckprivate.mechanisms.arrays import argmax, top_k
    from duckprivate.udfs import register

# Imported on first use, so that the command line starts without DuckDB, NumPy or sqlglot.
_HOMES = {
    "connection": ("Connection", "connect"),
    "errors": ("BudgetExceeded", "LedgerError", "PrivacyError"),
    "mechanisms.accuracy": ("accuracy", "eps_for_accuracy", "small_ball_probability", "synthesis_design"),
    "mechanisms.arrays": ("argmax", "top_k"),
    "udfs": ("register",),
}

__all__ = [
    "BudgetExceeded",
    "Connection",
    "LedgerError",
    "PrivacyError",
    "accuracy",
    "argmax",
    "connect",
    "eps_for_accuracy",
    "register",
    "small_ball_probability",
    "synthesis_design",
    "top_k",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(import_module(f"duckprivate.{module}"), name)
            return value
    raise AttributeError(f"module 'duckprivate' has no attribute {name!r}")
