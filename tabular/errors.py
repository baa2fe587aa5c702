"""The error for a table that cannot be used as it is, and the problems that it lists."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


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


def did_you_mean(name: str, options: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(options), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""
