"""The cheapest left-to-right path through a cost image."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def shortest_path(cost: np.ndarray, step_cost: float) -> np.ndarray:
    """One row per column of `cost` (row, column), minimising the costs met plus `step_cost` per row climbed."""
    rows, columns = cost.shape
    total = np.zeros(rows)
    came_from = np.empty((columns, rows), np.int32)
    for column in range(columns):
        source = came_from[column]
        source[:] = np.arange(rows)
        # A linear step cost lets one sweep down and one up stand for every possible jump.
        for row in range(1, rows):
            if total[row - 1] + step_cost < total[row]:
                total[row], source[row] = total[row - 1] + step_cost, source[row - 1]
        for row in range(rows - 2, -1, -1):
            if total[row + 1] + step_cost < total[row]:
                total[row], source[row] = total[row + 1] + step_cost, source[row + 1]
        total += cost[:, column]

    path = np.empty(columns, np.int64)
    path[-1] = np.argmin(total)
    for column in range(columns - 1, 0, -1):
        path[column - 1] = came_from[column, path[column]]
    return path
