"""Haralick's features of the symmetric grey-level co-occurrence matrix (GLCM), for neighbours in four directions."""

import numba
import numpy as np

GLCM = tuple(
    f"glcm_{name}"
    for name in (
        *("angular_second_moment", "contrast", "correlation", "variance", "inverse_difference_moment", "sum_average"),
        *("sum_variance", "sum_entropy", "entropy", "difference_variance", "difference_entropy", "information_1"),
        *("information_2", "maximal_correlation"),
    )
)


@numba.njit(cache=True, nogil=True)
def _pairs(images: np.ndarray, masks: np.ndarray, down: int, right: int, pairs: np.ndarray) -> int:
    """Fill `pairs` with the levels of neighbours that are both in the region, and count them."""
    count = 0
    for index in range(len(images)):
        for row in range(images.shape[1] - down):
            for column in range(max(-right, 0), images.shape[2] - max(right, 0)):
                if masks[index, row, column] and masks[index, row + down, column + right]:
                    pairs[count, 0] = images[index, row, column]
                    pairs[count, 1] = images[index, row + down, column + right]
                    count += 1
    return count


@numba.njit(cache=True, nogil=True)
def _moments(counts: np.ndarray, low: int, high: int, logs: np.ndarray) -> tuple[float, float, float]:
    """The mean, variance and entropy in bits of a histogram."""
    total, first, second, information = 0, 0, 0, 0.0
    for level in range(low, high + 1):
        count = counts[level]
        total += count
        first += level * count
        second += level * level * count
        information += count * (logs[count] if count < len(logs) else np.log(count))
    return first / total, second / total - (first / total) ** 2, (np.log(total) - information / total) / np.log(2)


@numba.njit(cache=True, nogil=True)
def _maximal_correlation(matrix: np.ndarray, levels: np.ndarray) -> float:
    """Haralick's Q has the squares of this symmetric matrix's eigenvalues, of which the largest is 1."""
    present = np.flatnonzero(levels)
    scaled = np.empty((len(present), len(present)))
    for row, a in enumerate(present):
        for column, b in enumerate(present):
            scaled[row, column] = matrix[a, b] / np.sqrt(float(levels[a]) * levels[b])
    rising = np.linalg.eigvalsh(scaled)
    return max(-rising[0], rising[-2])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _one_direction(pairs: np.ndarray, matrix: np.ndarray, logs: np.ndarray, with_maximal: bool) -> np.ndarray:
    """Sums run over the pairs, of which a window has far fewer than `matrix` has cells. That is left at zero."""
    levels, sums, differences = np.zeros(256, np.int32), np.zeros(511, np.int32), np.zeros(256, np.int32)
    low, high, widest = 255, 0, 0
    for index in range(len(pairs)):
        a, b = pairs[index, 0] + 0, pairs[index, 1] + 0  # as 64 bits
        matrix[a, b] += 1
        matrix[b, a] += 1
        levels[a] += 1
        levels[b] += 1
        sums[a + b] += 1
        differences[abs(a - b)] += 1
        low, high, widest = min(low, a, b), max(high, a, b), max(widest, abs(a - b))
    moment, information, total = 0.0, 0.0, 2 * len(pairs)
    for index in range(len(pairs)):
        count = matrix[pairs[index, 0], pairs[index, 1]]
        moment += count
        information += logs[count] if count < len(logs) else np.log(count)
    entropy = (np.log(total) - information / len(pairs)) / np.log(2)

    _, variance, marginal = _moments(levels, low, high, logs)
    sum_mean, sum_variance, sum_entropy = _moments(sums, 2 * low, 2 * high, logs)
    difference_mean, difference_variance, difference_entropy = _moments(differences, 0, widest, logs)
    contrast, mutual, closeness = difference_variance + difference_mean**2, 2 * marginal - entropy, 0.0
    for difference in range(widest + 1):
        closeness += differences[difference] / (1 + difference**2)
    informed = -mutual / marginal if variance else np.nan
    maximal = _maximal_correlation(matrix, levels) if with_maximal and variance else np.nan
    for index in range(len(pairs)):
        matrix[pairs[index, 0], pairs[index, 1]] = matrix[pairs[index, 1], pairs[index, 0]] = 0
    return np.array(
        (
            moment / len(pairs) / total,
            contrast,
            1 - contrast / (2 * variance),
            variance,
            closeness / len(pairs),
            sum_mean,
            sum_variance,
            sum_entropy,
            entropy,
            difference_variance,
            difference_entropy,
            informed,
            np.sqrt(max(1 - np.exp(-2 * mutual), 0.0)),
            maximal,
        )
    )


@numba.njit(cache=True, nogil=True, error_model="numpy")
def cooccurrence(
    images: np.ndarray, masks: np.ndarray, matrix: np.ndarray, logs: np.ndarray, with_maximal: bool
) -> np.ndarray:
    """For a stack of B-scans, the mean over the directions that have a pair. `matrix` is 256 × 256 zeros."""
    pairs, total, directions = np.empty((np.count_nonzero(masks), 2), np.uint8), np.zeros(14), 0
    for down, right in ((0, 1), (1, 1), (1, 0), (1, -1)):
        count = _pairs(images, masks, down, right, pairs)
        if count:
            total += _one_direction(pairs[:count], matrix, logs, with_maximal)
            directions += 1
    return total / directions


@numba.njit(cache=True, nogil=True)
def cooccurrence_windows(
    image: np.ndarray, mask: np.ndarray, window: int, logs: np.ndarray, with_maximal: bool
) -> np.ndarray:
    """(feature, row, column): the region's pixels within a window about each of them."""
    maps, matrix = np.full((14, *image.shape), np.nan, np.float32), np.zeros((256, 256), np.int32)
    for row, column in np.argwhere(mask):
        top, left = row - window // 2, column - window // 2
        rows, columns = slice(max(top, 0), top + window), slice(max(left, 0), left + window)
        part, inside = image[rows, columns][None].copy(), mask[rows, columns][None].copy()
        maps[:, row, column] = cooccurrence(part, inside, matrix, logs, with_maximal)
    return maps
