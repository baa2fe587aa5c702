from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from amd_transforms import FindRetina, RemoveWedges, Scan, ScanError, read_scan
from amd_transforms.simulation import DEVICES, Disease, draw_eye


def ilm_of(scan):
    return FindRetina()(RemoveWedges()(scan)).boundaries["ilm"]


def wedged(pixels, ilm):
    rows, columns = np.indices(pixels.shape[1:])
    return np.where((rows < 25 - columns / 12) | (rows > 440 + columns / 10), 255, pixels)


def with_hyaloid(pixels, ilm):
    return np.where(np.abs(np.arange(496)[:, None] - (ilm - 30)) < 1.5, 170, pixels)


def noisy(pixels, ilm):
    return np.clip(pixels + np.random.default_rng(0).normal(15, 25, pixels.shape), 0, 255)


@pytest.mark.parametrize("spoil", [lambda pixels, _: pixels, wedged, with_hyaloid, noisy])
@pytest.mark.parametrize("disease", [Disease(), Disease(atrophy_radius=1500), Disease(cst_um=550, ped_height=200)])
def test_the_ilm_is_found(disease, spoil):
    scan = draw_eye(DEVICES["spectralis_line"], disease, np.random.default_rng(1)).scan
    truth = scan.boundaries["ilm"]
    spoilt = replace(scan, pixels=spoil(scan.pixels, truth[0]).astype(np.uint8))
    assert np.abs(ilm_of(spoilt) - truth).mean() < 2


def test_noise_holds_no_retina():
    with pytest.raises(ScanError, match="no retina"):
        ilm_of(Scan(np.random.default_rng(0).integers(0, 120, (3, 300, 300), np.uint8)))


def test_the_ilm_agrees_with_graders(data):
    errors = []
    for mask_file in sorted((data / "topcon").glob("*_mask.png")):
        mask = np.asarray(Image.open(mask_file))
        image = mask_file.with_stem(mask_file.name.split("_")[0])
        drawn = np.isin(mask, (3, 6, 4, 2, 5))
        errors.append(np.abs(ilm_of(read_scan(image))[0] - drawn.argmax(axis=0))[drawn.any(axis=0)].mean())
    assert len(errors) == 6
    assert max(errors) < 2
