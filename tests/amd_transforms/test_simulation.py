import numpy as np
import pytest

from amd_transforms import BOUNDARIES
from amd_transforms.simulation import DEVICES, LABELS, Disease, draw_eye


def draw(seed=0, **disease):
    return draw_eye(DEVICES["draft"], Disease(**disease), np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(4))
def test_the_truth_is_consistent(seed):
    eye = draw(seed, drusen=40, ped_height=150, atrophy_radius=500, cst_um=480)
    surfaces = np.stack([eye.scan.boundaries[name] for name in BOUNDARIES])
    assert (np.diff(surfaces, axis=0) >= -1e-3).all()
    assert eye.cst_um == pytest.approx(480, abs=1)
    assert set(np.unique(eye.labels)) == {0, *LABELS.values()}
    bscan, row, column = np.nonzero(eye.labels == LABELS["ped"])
    assert (row + 1 > eye.scan.boundaries["rpe_bottom"][bscan, column]).all()
    assert (row < eye.scan.boundaries["bm"][bscan, column]).all()


def test_a_healthy_eye_has_a_pit_and_a_normal_thickness():
    eye = draw()
    thickness = (eye.scan.boundaries["bm"] - eye.scan.boundaries["ilm"])[9] * 12
    assert thickness[76:84].min() < 0.8 * thickness[105:115].mean()
    assert 210 < eye.cst_um < 300


def test_atrophy_brightens_the_choroid():
    eye = draw(atrophy_radius=1200)
    below = np.take_along_axis(eye.scan.pixels, eye.scan.boundaries["bm"].astype(int)[:, None] + 10, axis=1)[:, 0]
    assert below[eye.atrophy].mean() > 1.2 * below[~eye.atrophy].mean()


def test_a_seed_fixes_the_eye():
    np.testing.assert_array_equal(draw(3).scan.pixels, draw(3).scan.pixels)
    assert (draw(3).scan.pixels != draw(4).scan.pixels).any()
