import subprocess
import sys

import numpy as np
import pytest
import timm
import torch

from amd_workflows.bundle import Config
from amd_workflows.bundle.locate import shipped_bundles

from commands import QUICK, SMALL, amd_oct, copy_of, monai, read, run_workflow, saved

BUNDLES = shipped_bundles()
IMAGE_BUNDLES = ("bcva_outcome", "cst_response", "oct_classification", "residual_fluid", "ga_progression")


def test_stock_monai_trains_evaluates_and_infers_from_any_folder(treated, tmp_path):
    configs, model = BUNDLES["cst_response"] / "configs", tmp_path / "run #1" / "bundle"
    for task, file, flags in (
        ("training", configs / "train.yaml", SMALL | {"output_dir": model.parent, "train_encoder": "false"}),
        ("evaluating", configs / "evaluate.yaml", {"bundle_root": model, "output_dir": "scored"}),
        ("inference", model / "configs" / "inference.yaml", {"output_dir": "new"}),
    ):
        done = monai(tmp_path, "run", task, config_file=file, cohort=treated, **flags)
        assert done.returncode == 0, done.stderr
    held_out = read(tmp_path / "run #1")
    assert (len(held_out), set(held_out["model"])) == (16, {"image"})
    for run in ("scored", "new"):
        again = held_out.merge(read(tmp_path / run), on=["patient", "model"])
        np.testing.assert_allclose(again["prediction_x"], again["prediction_y"], atol=1e-4)


def test_stock_monai_ends_a_mistake_without_a_traceback(tmp_path):
    done = monai(
        tmp_path, "run", "training", config_file=BUNDLES["bcva_outcome"] / "configs" / "train.yaml", cohort="a.csv"
    )
    assert done.returncode == 2
    assert "There is no table at a.csv" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("name", IMAGE_BUNDLES)
def test_each_bundle_trains_and_infers_as_a_monai_workflow(name, tmp_path):
    amd_oct("simulate", name, tmp_path, patients=36, scanner="draft")
    cohort, small = tmp_path / "cohort.csv", SMALL | {"image_size": [64, 96]}
    run_workflow(
        "train", [BUNDLES[name] / "configs" / "train.yaml"], cohort=cohort, output_dir=tmp_path / "run", **small
    )
    run_workflow("infer", [tmp_path / "run/bundle/configs/inference.yaml"], cohort=cohort, output_dir=tmp_path / "new")
    again = read(tmp_path / "run").merge(read(tmp_path / "new"), on=["scan", "target", "model"])
    assert len(again) == len(read(tmp_path / "run")) > 0
    np.testing.assert_allclose(again["prediction_x"], again["prediction_y"], atol=1e-3)
    assert (BUNDLES[name] / "docs" / "README.md").is_file()


def test_the_papers_recipe_trains_inception_at_full_size(treated, tmp_path):
    torch.save(timm.create_model("inception_v3.tv_in1k").state_dict(), weights := tmp_path / "inception.pt")
    flags = {"encoder_weights": weights, "epochs": 1, "bscans": 1, "folds": 2, "resamples": 20}
    cohort = saved(copy_of(treated).head(15), tmp_path / "a.csv")
    amd_oct("study", "bcva_outcome", recipe="paper", cohort=cohort, output_dir=tmp_path / "run", **flags)
    page, rows = (tmp_path / "run" / "report.html").read_text(), read(tmp_path / "run")
    assert all(
        text in page for text in ("inception_v3", "496 × 512", "dropout of 0.95", "1e-06", "batches of 8 B-scans")
    )
    assert set(rows.query("note.str.contains('optimistic')")["split"]) == {"cv"}
    amd_oct("predict", tmp_path / "run", cohort=cohort, output_dir=tmp_path / "new")
    tested = rows.query("split == 'test'").merge(read(tmp_path / "new"), on=["patient", "model"])
    assert tested["patient"].nunique() == 3
    np.testing.assert_allclose(tested["prediction_x"], tested["prediction_y"], atol=1e-2)


def test_a_trained_encoder_fits_its_training_labels(treated, tmp_path):
    flags = {
        "train_encoder": True,
        "bscans": 1,
        "epochs": 60,
        "batch_size": 8,
        "val_interval": 60,
        "learning_rate": 2e-4,
    }
    flags |= {"regularise_head": False, "head_learning_rate": 0.05, "augmentation::transforms": "[]"}
    cohort = saved(copy_of(treated).head(12), tmp_path / "a.csv")
    config = Config.for_training("bcva_outcome", cohort=cohort, output_dir=tmp_path, **QUICK | flags)
    network = config["network"]
    before = network.encoder.backbone.conv1.weight.clone()
    config["fitting"]
    batch = next(iter(config["train::dataloader"]))
    error = network.eval()(batch["image"], batch["position"]) - batch["label"]
    assert error.square().mean() < 0.2 * batch["label"].var()
    assert not torch.equal(before, network.encoder.backbone.conv1.weight)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-c", "from amd_workflows.cli import main; main(['--help'])"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "study" in done.stdout + done.stderr
    assert not {"torch", "monai", "pandas"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_image_bundles_share_their_machinery():
    """A bundle must stand alone, so these ids are copies. A fix to one has to reach all."""
    shared = ("encoder", "head", "network", "loss", "optimizer", "scans", "cases", "train", "validate", "fitting")
    recipes = [Config.for_training(name).raw for name in IMAGE_BUNDLES]
    assert all(recipe[name] == recipes[0][name] for recipe in recipes for name in shared)
    for file in ("inference.yaml", "evaluate.yaml", "finetune.yaml", "multi_gpu_train.yaml"):
        assert len({(BUNDLES[name] / "configs" / file).read_text() for name in IMAGE_BUNDLES}) == 1
