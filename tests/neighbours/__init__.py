"""The neighbour test: for generated databases and queries, one person changes no more than is promised.

`cases.generate(seed)` gives an awkward query over plain tables, and `pipelines.questions.generate(seed)` a plain
query over a whole pipeline. `check.check(case, look)` judges either.
For a long run: python -m tests.neighbours --cases 20000 --first-seed 0
"""
