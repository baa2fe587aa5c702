"""The error for a table that cannot be used as it is, and the problems that it lists."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

SHOWN_PROBLEMS = 20


class TableError(ValueError):
    """A problem with a user's table. The message says where, what was found and what to do."""


@dataclass(frozen=True, order=True)
class Problem:
    """Something wrong with one row. `row` counts as a spreadsheet does, and `column` may be empty."""

    row: int
    column: str
    message: str

    def __str__(self) -> str:
        return f"row {self.row}{f', column {self.column}' if self.column else ''}: {self.message}"


def list_problems(source: object, problems: Sequence[Problem], advice: str) -> TableError:
    lines = [f"  {problem}" for problem in problems[:SHOWN_PROBLEMS]]
    if (more := len(problems) - SHOWN_PROBLEMS) > 0:
        lines.append(f"  ... and {more} more")
    return TableError("\n".join([f"{source} has {len(problems)} problem{'s' * (len(problems) > 1)}:", *lines, advice]))


def did_you_mean(name: str, options: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(options), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""
