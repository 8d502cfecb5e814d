"""Whole pipelines: a source, the statements that load and declare it, and queries over the result.

Each is built three times: without a newcomer, with the newcomer's odd rows there from the start, and with
those rows arriving after the declarations.
"""
