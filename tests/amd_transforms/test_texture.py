import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage.feature import graycomatrix, graycoprops
from skimage.filters import gabor_kernel

from amd_transforms import CompensateShadows, Scan, UseOutlines
from amd_transforms.texture import FEATURES, feature_maps, texture_features

rng = np.random.default_rng(0)
IMAGE = (128 + 150 * ndimage.gaussian_filter(rng.normal(size=(240, 260)), 1.2)).clip(0, 255).astype(np.uint8)
MASK = np.hypot(*(np.indices(IMAGE.shape) - 120) / [[[30]], [[80]]]) < 1


@given(st.lists(st.integers(0, 255), min_size=3, max_size=60).filter(lambda levels: len(set(levels)) > 1))
def test_first_order_features_match_scipy(levels):
    found, shares = (
        texture_features(np.array([levels], np.uint8), np.ones((1, len(levels)))),
        np.bincount(levels) / len(levels),
    )
    low, *quartiles, high = np.percentile(levels, [10, 25, 75, 90])
    expected = [np.mean(levels), np.var(levels), np.median(levels), stats.mode(levels).mode, stats.skew(levels)]
    expected += [stats.kurtosis(levels, fisher=False), shares @ shares, stats.entropy(shares), min(levels), max(levels)]
    assert list(found.values())[:16] == pytest.approx(
        [*expected, stats.variation(levels), low, *quartiles, high, high - low]
    )


def test_cooccurrence_matches_scikit_image_and_haralicks_definitions():
    image = IMAGE // 4 * (IMAGE > 100)  # with true zeros inside the region
    counts = graycomatrix(np.where(MASK, image, 64), [1], np.arange(4) * np.pi / 4, 65, symmetric=True)[:64, :64]
    found, theirs = (
        texture_features(image, 255 * MASK),
        {"angular_second_moment": "ASM", "inverse_difference_moment": "homogeneity"},
    )
    for name in (*theirs, "contrast", "correlation", "variance"):
        assert found[f"glcm_{name}"] == pytest.approx(graycoprops(counts, theirs.get(name, name)).mean())
    by_direction = []
    for p in np.moveaxis(counts[:, :, 0] / counts.sum(axis=(0, 1)), 2, 0):
        (i, j), px = np.indices(p.shape), p.sum(axis=0)
        sums, gaps = (
            stats.rv_discrete(values=(range(k.max() + 1), np.bincount(k.ravel(), p.ravel())))
            for k in (i + j, abs(i - j))
        )
        hxy, hx = (stats.entropy(part.ravel(), base=2) for part in (p, px))
        hxy1, steps = -(p[p > 0] @ np.log2(np.outer(px, px)[p > 0])), p[px > 0][:, px > 0] / px[px > 0, None]
        by_direction.append(
            [
                *(sums.mean(), sums.var(), sums.entropy() / np.log(2), hxy, gaps.var(), gaps.entropy() / np.log(2)),
                *(
                    (hxy - hxy1) / hx,
                    np.sqrt(1 - np.exp(-2 * (hxy1 - hxy))),
                    np.sqrt(np.sort(np.linalg.eigvals(steps @ steps).real)[-2]),
                ),
            ]
        )
    assert list(found.values())[21:30] == pytest.approx(np.mean(by_direction, axis=0))


def test_filters_match_plain_convolution_within_the_region():
    kernel = np.outer([1, 2, 1], [-1, 0, 1])
    energies = [
        ndimage.convolve(1.0 * IMAGE, k)[ndimage.binary_erosion(MASK, np.ones((3, 3)))].std()
        for k in (kernel, kernel.T)
    ]
    assert texture_features(IMAGE, MASK)["laws_le"] == pytest.approx(np.mean(energies))
    maps = feature_maps(IMAGE, np.ones_like(MASK), FEATURES[36:])
    for angle, frequency in [(angle, frequency) for angle in (0, 45, 90, 135) for frequency in (0.1, 0.4)]:
        window = ndimage.convolve(IMAGE / 255 - 0.5, gabor_kernel(frequency, np.radians(angle)).real)[90:110, 90:110]
        found = [maps[f"gabor_{angle}_{frequency}_{name}"][100, 100] for name in ("mean", "sd")]
        assert found == pytest.approx([window.mean(), window.std()], rel=1e-3, abs=1e-7)


def test_a_low_ped_has_the_texture_of_a_tall_one_whatever_lies_around_it():
    noise, found = rng.integers(60, 160, (200, 3000), np.uint8), []
    for height in (10, 150):
        mask = np.zeros(noise.shape, bool)
        mask[20 : 20 + height] = True
        found.append(
            [
                value
                for name, value in texture_features(np.where(mask, noise, 255), mask).items()
                if name.endswith("_sd")
            ]
        )
    assert found[0] == pytest.approx(found[1], rel=0.15)


def test_what_cannot_be_computed_is_missing():
    assert np.isnan(list(texture_features(IMAGE, 0 * MASK).values())).all()
    one = texture_features(IMAGE, np.arange(IMAGE.size).reshape(IMAGE.shape) == 0)
    assert one["mean"] == IMAGE[0, 0]
    assert np.isnan([one["skewness"], *list(one.values())[16:]]).all()


@pytest.mark.parametrize("place", [(120, 120), (92, 110), (120, 42)])
def test_a_map_holds_the_features_of_each_window(place):
    window = np.zeros_like(MASK)
    window[place[0] - 10 : place[0] + 10, place[1] - 10 : place[1] + 10] = True
    small = MASK & (np.abs(np.indices(MASK.shape).T - place).max(axis=2).T < 13)
    maps, expected = feature_maps(IMAGE, small, FEATURES[:30]), texture_features(IMAGE, MASK & window)
    assert [heat[place] for heat in maps.values()] == pytest.approx(list(expected.values())[:30], rel=1e-4)
    assert np.isnan(maps["mean"][~small]).all()


def test_a_shadow_is_undone():
    light = np.tile(0.02 * np.exp(-0.02 * np.arange(400))[:, None], (1, 32))
    light[50:, :16] *= 0.3
    light[-1] = 0
    found = CompensateShadows()(Scan(light[None] ** 0.25)).pixels[0, 60:150].astype(float)
    np.testing.assert_allclose(found, 255 * (1 - np.exp(-0.02)) ** 0.25, atol=1.5)


def test_given_boundaries_win_and_outline_the_ped(eye, segment, tmp_path):
    own = {name: eye.scan.boundaries[name] for name in ("rpe_bottom", "bm")}
    np.savez(tmp_path / "lines.npz", **own)
    found = UseOutlines(segment.network)(eye.scan, boundaries=tmp_path / "lines.npz")
    np.testing.assert_array_equal(found.boundaries["bm"], own["bm"])
    assert (np.diff(list(found.boundaries.values()), axis=0) >= 0).all()
    assert found.region("ped")[eye.labels == 3].mean() > 0.95
