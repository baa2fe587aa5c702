import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from amd_transforms import BOUNDARIES, write_nifti
from amd_transforms.simulation import DEVICES, Disease, draw_eye
from amd_workflows.bundle.locate import shipped_bundles

from commands import amd_oct, monai, read, saved

BUNDLE = shipped_bundles()["retina_segmentation"]


def test_a_volume_gets_every_file_and_its_true_thickness(tmp_path):
    eye = draw_eye(DEVICES["spectralis_25"], Disease(cst_um=400), np.random.default_rng(0))
    write_nifti(eye.scan, tmp_path / "eye.nii")
    amd_oct("segment", tmp_path / "eye.nii", output_dir=(out := tmp_path / "out"))
    with np.load(out / "boundaries.npz") as lines:
        assert {name: rows.shape for name, rows in lines.items()} == dict.fromkeys(BOUNDARIES, (25, 512))
    assert nibabel.load(out / "labels.nii.gz").shape == (512, 496, 25)
    ((_, measures),) = read(out, "measures").iterrows()
    assert measures["cst_rpe_um"] == pytest.approx(eye.cst_um, abs=15)
    assert measures["cst_um"] - measures["cst_rpe_um"] == pytest.approx(30, abs=12)
    assert (BUNDLE / "models" / "model.pt").stat().st_size < 5e6


def test_one_bscan_gets_the_measures_that_it_allows(eye, tmp_path):
    Image.fromarray(eye.scan.pixels[4]).save(image := tmp_path / "a.png")
    amd_oct("segment", image, output_dir=tmp_path / "a")
    amd_oct("segment", image, output_dir=tmp_path / "b", axial_um=7.5, lateral_um=44)
    assert not read(tmp_path / "a", "measures").filter(like="_um").notna().any(axis=None)
    assert read(tmp_path / "b", "measures")[["cst_um", "central_line_um"]].notna().iloc[0].tolist() == [False, True]


def test_fine_tuning_learns_a_sites_own_line(tmp_path):
    amd_oct("simulate", "retina_segmentation", tmp_path, patients=3, scanner="draft")
    for file in (tmp_path / "truth").iterdir():
        with np.load(file) as truth:
            lower = truth["bm"] + 3
        np.savez(file, bm=lower)
    files = [str(BUNDLE / "configs" / name) for name in ("train.yaml", "finetune.yaml")]
    done = monai(tmp_path, "run", "training", config_file=files, cohort="cohort.csv", output_dir="run", steps=40)
    assert done.returncode == 0, done.stderr
    errors = read(tmp_path / "run", "metrics").query("target == 'bm'").set_index("model")["value"]
    assert errors["trained"] < 0.8 * errors["received"]
    table = saved(pd.DataFrame({"patient": ["a", "b"], "scan": ["scans/sim0001.nii", "gone.nii"]}), tmp_path / "a.csv")
    amd_oct("segment", table, model=tmp_path / "run", output_dir=tmp_path / "out")
    assert [read(tmp_path / "out", name)["patient"].tolist() for name in ("measures", "excluded")] == [["a"], ["b"]]
