"""The `amd-oct` command. Each command imports what it needs when it runs, so that help is instant."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fire

from amd_workflows.errors import exit_with, mistake_behind

if TYPE_CHECKING:
    from amd_workflows.bundle import Config


def _training_config(bundle: str, recipe: str | None = None, **settings: Any) -> "Config":
    from amd_workflows.bundle import Config

    return Config.for_training(bundle, recipe, **settings)


def _announce(report: Path) -> None:
    from amd_workflows.report import summary

    print(f"{summary(report.parent)}\n\nReport: {report}")


def simulate(
    bundle: str,
    folder: str,
    *,
    patients: int | None = None,
    seed: int = 0,
    scanner: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a simulated cohort: FOLDER/cohort.csv, its scans and the truth behind them.

    Args:
        bundle: a bundle's name or folder.
        folder: where to write.
        patients: how many; each bundle has its own default.
        seed: the same seed gives the same cohort.
        scanner: one device for all scans, such as spectralis_49, bioptigen, or draft for a quick trial.
        overwrite: replace an earlier simulated cohort.
    """
    from amd_workflows.bundle.settings import typed
    from amd_workflows.simulate import write_cohort

    config = _training_config(bundle, seed=seed, overwrite=overwrite)
    options = {"patients": typed("patients", patients), "seed": config["seed"], "overwrite": config["overwrite"]}
    print(f"Simulated cohort: {write_cohort(config['simulation'], Path(folder), scanner=scanner, **options)}")


def demo(
    folder: str, *, bundle: str = "bcva_outcome", patients: int = 120, scanner: str | None = None, **settings: Any
) -> None:
    """Simulate a cohort into FOLDER/data, and run a whole study on it into FOLDER/run.

    Args:
        folder: where to write.
        bundle: a bundle's name or folder.
        patients: how many to simulate.
        scanner: as for `simulate`.
    """
    data, run = Path(folder) / "data", Path(folder) / "run"
    config = _training_config(bundle, **settings, cohort=data / "cohort.csv", output_dir=run)
    config["run_folder"]
    simulate(bundle, str(data), patients=patients, seed=config["seed"], scanner=scanner, overwrite=True)
    study(bundle, cohort=str(data / "cohort.csv"), output_dir=str(run), **settings)


def study(bundle: str, *, cohort: str, output_dir: str, recipe: str | None = None, **settings: Any) -> None:
    """Cross-validate every model, fuse scans with clinical data, and write a report and a trained bundle.

    Any key of the bundle's configs/train.yaml is a flag too, such as --target, --features or --train_encoder.

    Args:
        bundle: a bundle's name or folder.
        cohort: the table, with one row per scan or eye.
        output_dir: the run's folder.
        recipe: `paper` for the paper's own network and protocol.
    """
    from amd_workflows.study import run_study

    _announce(run_study(_training_config(bundle, recipe, cohort=Path(cohort), output_dir=Path(output_dir), **settings)))


def fuse(bundle: str, *more: str, cohort: str, predictions: str, output_dir: str, **settings: Any) -> None:
    """Fuse the clinical data with prediction tables that were made elsewhere.

    Args:
        bundle: a bundle's name or folder.
        more: further prediction tables.
        cohort: the table, with one row per scan or eye.
        predictions: one or more tables with patient, fold and prediction.
        output_dir: the run's folder.
    """
    from amd_workflows.study import run_fusion

    config = _training_config(bundle, cohort=Path(cohort), output_dir=Path(output_dir), **settings)
    _announce(run_fusion(config, [Path(file) for file in (predictions, *more)]))


def predict(model: str, *, cohort: str, output_dir: str, **settings: Any) -> None:
    """Predict new cases. With outcomes in the table, this is an external validation.

    Args:
        model: a trained bundle, or the run that holds it. Its configs are code: use only models that you trust.
        cohort: a table, a scan, or a folder of scans.
        output_dir: where to write.
    """
    from amd_workflows.bundle import Config, find_model

    config = Config.load(
        find_model(model), ["inference.yaml"], {"cohort": Path(cohort), "output_dir": Path(output_dir), **settings}
    )
    _announce(config["inference"][-1])


COMMANDS = {command.__name__: command for command in (simulate, demo, study, fuse, predict)}


def main(arguments: list[str] | None = None) -> None:
    """Predict outcomes in age-related macular degeneration from OCT scans and clinical data."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if {"--help", "-h"} & set(arguments):
        # Fire would take --help for a setting of a command that accepts any.
        arguments = [*(arguments[:1] if arguments[0] in COMMANDS else []), "--", "--help"]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("amd_workflows").setLevel(logging.INFO)
    # Fire reads values as Python, which would turn the folder 007 into 7 and cut a path at a #.
    fire.parser.DefaultParseValue = str
    try:
        fire.Fire(COMMANDS, arguments, name="amd-oct")
    except Exception as error:
        if mistake := mistake_behind(error):
            exit_with(mistake)
        raise
