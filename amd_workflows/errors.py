"""A user's mistakes, and how they end a command."""

import sys
from typing import NoReturn

# Named, not imported, so that `amd-oct --help` loads none of the heavy packages.
MISTAKES = {"ScanError", "NetworkError", "TableError", "WorkflowError"}


class WorkflowError(ValueError):
    """A problem with a user's settings, bundle or output folder. The message says what to do."""


def mistake_behind(error: BaseException | None) -> BaseException | None:
    """The user's mistake that caused an error, if one did. MONAI wraps whatever a component raises."""
    while error is not None and type(error).__name__ not in MISTAKES:
        if isinstance(error, OSError) and error.errno:
            return error
        error = error.__cause__
    return error


def exit_with(mistake: BaseException) -> NoReturn:
    print(f"Error: {mistake}", file=sys.stderr)
    sys.exit(2)
