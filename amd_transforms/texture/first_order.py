"""Statistics of a region's grey levels, wherever they lie."""

import numba
import numpy as np
from scipy.special import xlogy

FIRST_ORDER = (
    *("mean", "variance", "median", "mode", "skewness", "kurtosis", "energy", "entropy", "minimum", "maximum"),
    *("coefficient_of_variation", "percentile_10", "percentile_25", "percentile_75", "percentile_90"),
    "histogram_width",
)
C_LN_C = xlogy(*[np.arange(8192)] * 2)


@numba.njit(cache=True, nogil=True)
def c_ln_c(count: int) -> float:
    """Entropies are sums of this."""
    return C_LN_C[count] if count < len(C_LN_C) else count * np.log(count)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def first_order(counts: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` from a histogram that is not empty."""
    total, level_sum, low, high, mode = 0, 0, -1, 0, 0
    for level in range(len(counts)):
        total += counts[level]
        level_sum += level * counts[level]
        if counts[level]:
            low, high = level if low < 0 else low, level
    mean, second, third, fourth, squares, information = level_sum / total, 0.0, 0.0, 0.0, 0.0, 0.0
    for level in range(low, high + 1):
        count, away = counts[level], level - mean
        second += count * away**2
        third += count * away**3
        fourth += count * away**4
        squares += float(count) * count
        information += c_ln_c(count)
        mode = level if count > counts[mode] else mode

    level, seen = low, counts[low]
    for place, share in ((11, 0.1), (12, 0.25), (2, 0.5), (13, 0.75), (14, 0.9)):
        rank = share * (total - 1)
        while seen <= int(rank):
            level += 1
            seen += counts[level]
        above = level + (seen <= int(rank) + 1 < total)
        while not counts[above]:
            above += 1
        out[place] = level + (above - level) * (rank - int(rank))
    variance = second / total
    out[0], out[1], out[3], out[8], out[9], out[15] = mean, variance, mode, low, high, out[14] - out[11]
    out[4], out[5], out[10] = (
        third / total / (variance * np.sqrt(variance)),
        fourth / total / variance**2,
        np.sqrt(variance) / mean,
    )
    out[6], out[7] = squares / total**2, np.log(total) - information / total


@numba.njit(cache=True, nogil=True)
def first_order_windows(image: np.ndarray, mask: np.ndarray, window: int) -> np.ndarray:
    """(feature, row, column): the region's pixels within a window about each of them."""
    maps = np.full((*image.shape, 16), np.nan, np.float32)
    counts, half = np.zeros(256, np.int64), window // 2
    for row in range(image.shape[0]):
        rows = range(max(row - half, 0), min(row - half + window, image.shape[0]))
        counts[:] = 0
        # The window slides: one column enters the histogram, and one leaves.
        for column in range(half - window + 1, image.shape[1]):
            for edge, change in ((column - half + window - 1, 1), (column - half - 1, -1)):
                if 0 <= edge < image.shape[1]:
                    for inside in rows:
                        counts[image[inside, edge]] += change * mask[inside, edge]
            if column >= 0 and mask[row, column]:
                first_order(counts, maps[row, column])
    return maps.transpose(2, 0, 1)
