from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from amd_transforms import (
    ColumnForeground,
    EqualiseContrast,
    FlattenRetina,
    MaskVitreous,
    RandMoved,
    Resample,
    ScaleBrightness,
    Scan,
    ScanError,
    SelectBScans,
    Spacing,
    ToVolumed,
    WaveletEdges,
)


def numbered(count, bscan_um=None):
    return Scan(np.arange(count)[:, None, None] * np.ones((1, 16, 16), int), Spacing(bscan_um=bscan_um))


@pytest.mark.parametrize(
    ("count", "um", "first", "stride"), [(49, 122, 8, 2), (47, 125, 7, 2), (19, 240, 1, 1), (97, 61, 16, 4)]
)
def test_bscans_are_chosen_by_position(count, um, first, stride):
    chosen = SelectBScans(count=17, step_um=240)(numbered(count, um))
    assert chosen.pixels[:, 0, 0].tolist() == list(range(first, first + 17 * stride, stride))
    assert chosen.spacing.bscan_um == stride * um


def test_selection_says_what_it_lacks():
    with pytest.raises(ScanError, match="bscan_um"):
        SelectBScans(count=17, step_um=240)(numbered(49))
    with pytest.raises(ScanError, match=r"span 1\.4 mm"):
        SelectBScans(count=17, step_um=240)(numbered(49, 30))


@given(st.integers(2, 130))
def test_even_selection_spans_the_volume(count):
    taken = SelectBScans(count=20, repeat=True)(numbered(count)).pixels[:, 0, 0]
    assert (len(taken), taken[0], taken[-1]) == (20, 0, count - 1)
    assert np.ptp(np.diff(taken)) <= 1


@given(st.floats(2, 8), st.floats(5, 25))
def test_a_lesion_has_one_size_on_every_device(axial, lateral):
    depth, width = round(1600 / axial), round(5000 / lateral)
    down, across = np.meshgrid(
        (np.arange(depth) + 0.5 - depth / 2) * axial, (np.arange(width) + 0.5 - width / 2) * lateral, indexing="ij"
    )
    lesion = (np.abs(down - 100) < 200) & (np.abs(across + 500) < 800)
    scan = Scan(lesion[None].astype(np.float32), Spacing(axial_um=axial, lateral_um=lateral))
    out = Resample(size=(100, 200), field_um=(1000, 4000))(scan)
    rows, columns = np.nonzero(out.pixels[0] > 0.5)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == pytest.approx((40, 79, 35, 114), abs=1)
    assert (out.spacing.axial_um, out.spacing.lateral_um) == pytest.approx((10, 20))


def test_masking_stops_at_the_ilm():
    scan = Scan(np.ones((1, 20, 16)), boundaries={"ilm": np.full((1, 16), 7.0)})
    assert MaskVitreous()(scan).pixels[0, :, 0].tolist() == [0] * 7 + [1] * 13


def test_flattening_removes_tilt(eye, segment):
    level = FlattenRetina()(segment(eye.scan)).boundaries["ilm"]
    sheared = np.stack([np.roll(eye.scan.pixels[:, :, n], n // 5 - 12, axis=1) for n in range(128)], axis=2)
    tilted = FlattenRetina()(segment(replace(eye.scan, pixels=sheared))).boundaries["ilm"]
    assert np.abs(level - tilted).mean() < 1.5


def test_scaling_ignores_gain_and_padding(eye):
    pixels = eye.scan.brightness()
    other = np.pad(0.5 * pixels, ((0, 0), (0, 100), (0, 0)))
    np.testing.assert_allclose(
        ScaleBrightness()(Scan(other)).pixels[:, :248], ScaleBrightness()(Scan(pixels)).pixels, atol=1e-5
    )


def test_a_blank_bscan_gets_no_position(eye):
    pixels = eye.scan.pixels.copy()
    pixels[1] = 0
    sample = ToVolumed()({"image": replace(eye.scan, pixels=pixels)})
    assert sample["image"].shape == (1, 9, 248, 128)
    np.testing.assert_allclose(sample["position"], [-1, np.nan, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1])


def test_augmentation_draws_once_per_volume():
    volume = torch.rand(1, 1, 32, 32).repeat(1, 5, 1, 1)
    move = RandMoved(["image", "mask"], angles=[5, -5], shift=[4, 4]).set_random_state(0)
    first, second = (move({"image": volume, "mask": volume}) for _ in range(2))
    assert (first["image"] == first["image"][:, :1]).all()
    assert torch.equal(first["image"], first["mask"])
    assert not torch.equal(first["image"], second["image"])


@pytest.mark.parametrize("row", [20, 21])
def test_a_wavelet_edge_lies_on_the_step_whatever_its_row(row):
    step = torch.zeros(1, 1, 41, 30)
    step[..., row:, :] = 1
    edges = WaveletEdges()(step)[0, 0]
    assert edges.shape == (41, 30)
    assert edges.argmax(dim=0).unique().tolist() == [row]
    assert float(edges.max()) == pytest.approx(40**0.5, rel=1e-4)  # one row in 41, standardised


def test_the_foreground_runs_from_a_dim_surface_to_the_last_bright_layer():
    column = torch.tensor([0.0] * 40 + [0.4] * 30 + [0.1] * 10 + [1.0] * 10 + [0.05] * 110)
    tissue = ColumnForeground(top=90, bottom=90)(column[None, :, None].repeat(1, 1, 8))[0]
    assert tissue[:, 3].nonzero().ravel().tolist() == list(range(40, 90))


def test_clahe_brings_two_contrasts_together_and_keeps_the_mask(eye):
    scans = [MaskVitreous()(replace(eye.scan, pixels=eye.scan.brightness() ** gamma)) for gamma in (0.7, 1.4)]
    first, second = (EqualiseContrast(clip=40)(scan).brightness() for scan in scans)
    assert np.abs(first - second).mean() < 0.5 * np.abs(scans[0].pixels - scans[1].pixels).mean()
    assert not first[scans[0].pixels == 0].any()
