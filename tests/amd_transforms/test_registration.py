import numpy as np
import pytest

from amd_transforms import Scan, ScanError, SlabMaps, SlabMapsd, Spacing
from amd_transforms.en_face import SLAB_FEATURES
from amd_transforms.registration import Registration, moving_least_squares, register
from amd_transforms.simulation import DEVICES, Disease, draw_eye
from amd_transforms.simulation.photograph import photograph

rng = np.random.default_rng(0)


def test_moving_least_squares_is_a_weighted_affine_fit_through_the_landmarks():
    source, target, point = rng.uniform(0, 100, (6, 2)), rng.uniform(0, 100, (6, 2)), np.array([40.0, 60])
    np.testing.assert_allclose(moving_least_squares(source, source, target), target, atol=1e-3)
    root = 1 / np.linalg.norm(source - point, axis=1, keepdims=True)
    affine = np.linalg.lstsq(root * np.c_[source, np.ones(6)], root * target)[0]
    np.testing.assert_allclose(moving_least_squares(point[None], source, target)[0], [*point, 1] @ affine)


def test_mirrored_landmarks_are_refused():
    marks = np.array([[0.0, 0], [100, 0], [0, 100]])
    with pytest.raises(ScanError, match="mirror"):
        Registration(marks, marks * [1, -1])


def test_vessels_place_the_fundus_image_and_another_eyes_are_refused():
    eye, other = (draw_eye(DEVICES[name], Disease(), rng, "OS") for name in ("spectralis_49", "spectralis_line"))
    found = SlabMapsd()({"image": eye.scan})
    (image, onto_image), shadows = photograph(eye, 768, 12, rng), found["image"][1, 0].numpy()
    centre = found["measures"]["fovea"] + np.array([eye.fundus.x[0].mean(), eye.fundus.y.mean()]) / 20
    spots = np.array([[0, 0], [2000, -1500], [-1800, 2000]])
    placed = register(image, shadows, 12 / 20).to_oct(np.c_[spots, np.ones(3)] @ onto_image.T)
    assert np.abs(20 * (placed - centre) - spots).max() < 60  # µm, half a stimulus
    with pytest.raises(ScanError, match="landmarks"):
        register(photograph(other, 768, 12, rng)[0], shadows, 12 / 20)


def test_slabs_by_hand():
    pixels = np.tile(np.arange(100, dtype=np.uint8)[:, None], (4, 1, 20))
    rows = {"ilm": 10, "opl": 30, "elm": 50, "ez": 50, "rpe_top": 60, "bm": 70}
    scan = Scan(
        pixels,
        Spacing(bscan_um=100, axial_um=4, lateral_um=20),
        None,
        {n: np.full((4, 20), 1.0 * r) for n, r in rows.items()},
    )
    maps = dict(zip(SLAB_FEATURES, SlabMaps()(scan)[2:, 0, 5, 5].tolist(), strict=True))
    assert [maps[f"onl_{name}"] for name in ("thickness", "minimum", "mean", "maximum")] == pytest.approx(
        [80, 30 / 255, 39.5 / 255, 49 / 255]
    )
    assert (maps["inner_segments_thickness"], maps["inner_segments_mean"]) == pytest.approx((0, 50 / 255))
