"""Bundles that released versions saved must open for good. Never regenerate these; migrate them on loading.

Their eyes are simulated, and the encoder's weights are random.
"""

from pathlib import Path

import numpy as np
import pytest

from commands import amd_oct, read

SAVED = Path(__file__).with_name("formats")


@pytest.mark.parametrize(
    "model", sorted(file.parents[1] for file in SAVED.glob("*/*/models/model.pt")), ids=lambda model: model.name
)
def test_a_saved_bundle_predicts_as_it_did(model, tmp_path):
    amd_oct("export", model, tmp_path / "a.zip")
    amd_oct("predict", tmp_path / "a.zip", cohort=model / "cohort.csv", output_dir=tmp_path, precision="float32")
    found, expected = read(tmp_path), read(model, "expected")
    assert found["model"].tolist() == expected["model"].tolist()
    np.testing.assert_allclose(found["prediction"], expected["prediction"], rtol=0.02, atol=0.02)
