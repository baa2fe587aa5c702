"""The `amd-oct` command. Each command imports what it needs when it runs, so that help is instant."""

import inspect
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fire

from amd_workflows.errors import WorkflowError, exit_with, mistake_behind

if TYPE_CHECKING:
    from amd_workflows.bundle import Config


def _training_config(bundle: str, recipe: str | None = None, **settings: Any) -> "Config":
    from amd_workflows.bundle import Config

    return Config.for_training(bundle, recipe, **settings)


def _defaults(function: Callable) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}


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
    folder: str,
    *,
    bundle: str = "bcva_outcome",
    patients: int | None = None,
    scanner: str | None = None,
    **settings: Any,
) -> None:
    """Simulate a cohort into FOLDER/data, and run a whole study on it into FOLDER/run.

    Args:
        folder: where to write.
        bundle: a bundle's name or folder.
        patients: how many to simulate; by default the bundle's own number, up to 120.
        scanner: as for `simulate`.
    """
    data, run = Path(folder) / "data", Path(folder) / "run"
    config = _training_config(bundle, **settings, cohort=data / "cohort.csv", output_dir=run)
    config["run_folder"]
    patients = patients or min(config["simulation"].patients, 120)
    simulate(bundle, str(data), patients=patients, seed=config["seed"], scanner=scanner, overwrite=True)
    if "skip_invalid" in config.raw:  # a simulated PED may be missed, or a photograph fail to register
        settings.setdefault("skip_invalid", True)
    study(bundle, cohort=str(data / "cohort.csv"), output_dir=str(run), **settings)


def cohort(
    *,
    visits: str,
    horizon_days: float,
    window_days: float,
    output: str,
    scans: str | None = None,
    tolerance_days: float = 7.0,
    outcomes: str | None = None,
    baseline_day: float = 0.0,
    every_visit: bool = False,
    skip_invalid: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> None:
    """Build a cohort from a log with one row per visit, and match exports to it by id, eye and date.

    The log is read as a cohort is, with --columns, --codes, --acuity, --date_format, --encoding and --worksheet.

    Args:
        visits: a table with patient, eye, a `date` or `day`, and any of bcva, cst, fluid, ga and namd.
        horizon_days: when the outcome is due, from baseline.
        window_days: how far from the horizon a visit may lie.
        output: the cohort, as .csv.
        scans: a folder tree of exports.
        tolerance_days: how far an export's date may lie from the baseline visit's.
        outcomes: further columns, whose value at the horizon becomes NAME_followup.
        baseline_day: the baseline's number in a `day` column.
        every_visit: make each visit a baseline, for ga_progression.
        skip_invalid: read bad cells as missing, instead of stopping.
        overwrite: replace an earlier cohort.
    """
    from amd_workflows.bundle.settings import checked
    from amd_workflows.intake import build_cohort
    from tabular import Sheet

    days = {"horizon_days": horizon_days, "window_days": window_days, "tolerance_days": tolerance_days}
    switches = {"every_visit": every_visit, "skip_invalid": skip_invalid, "overwrite": overwrite}
    settings = checked(days | switches | {"baseline_day": baseline_day, "outcomes": outcomes}, _defaults(cohort))
    sheet = Sheet(visits, **checked(reading, _defaults(Sheet)))
    print(build_cohort(sheet, Path(output), scans=Path(scans) if scans else None, **settings))


def check(
    bundle: str, *, cohort: str, output_dir: str = "runs/check", recipe: str | None = None, **settings: Any
) -> None:
    """List every problem in a table and its scans, and draw a contact sheet. It takes the same flags as `study`.

    Args:
        bundle: a bundle's name or folder.
        cohort: the table, with one row per scan or eye.
        output_dir: where to write problems.csv and contact_sheet.html.
        recipe: as for `study`.
    """
    from amd_workflows.intake import check_cohort

    found = check_cohort(_training_config(bundle, recipe, cohort=Path(cohort), **settings), Path(output_dir))
    print(*(f"Warning: {warning}" for warning in found.warnings), found.summary, sep="\n")
    if count := len(found.problems):
        raise WorkflowError("\n  ".join([f"{cohort} has {count} problem{'s' * (count > 1)}:", *found.problems]))
    print("No problem was found.")


def convert(
    scan: str,
    file: str,
    *,
    eye: str | None = None,
    date: str | None = None,
    series: str | None = None,
    axes: str | None = None,
    axial_um: float | None = None,
    lateral_um: float | None = None,
    bscan_um: float | None = None,
    overwrite: bool = False,
) -> None:
    """Write any supported export as NIfTI, with its spacing and eye and no personal details.

    Args:
        scan: a file, or a folder of B-scans.
        file: the output, as .nii.gz or .nii.
        eye: OD or OS. With `date` or `series`, it chooses among several series.
        date: as 2024-01-31.
        series: a series' name, as the list of series shows it.
        axes: the input's axis order, such as ascan,depth,bscan, where it is unclear.
        axial_um: the distance between pixel rows, where the input has none.
        lateral_um: between A-scans.
        bscan_um: between B-scans.
        overwrite: replace the output.
    """
    from amd_workflows.bundle.settings import checked
    from amd_workflows.intake import convert_scan

    spacing = {"axial_um": axial_um, "lateral_um": lateral_um, "bscan_um": bscan_um}
    settings = checked(spacing | {"axes": axes, "overwrite": overwrite}, _defaults(convert))
    print(convert_scan(Path(scan), Path(file), eye=eye, date=date, series=series, **settings))


def study(bundle: str, *, cohort: str, output_dir: str, recipe: str | None = None, **settings: Any) -> None:
    """Cross-validate every model, fuse scans with clinical data, and write a report and a trained bundle.

    Any key of the bundle's configs/train.yaml is a flag too, such as --target, --features or --train_encoder.

    Args:
        bundle: a bundle's name or folder.
        cohort: the table, with one row per scan or eye.
        output_dir: the run's folder.
        recipe: `paper` for the paper's own network and protocol, or a .yaml file of settings; several with commas.
    """
    from amd_workflows.study import run_study

    config = _training_config(bundle, recipe, cohort=Path(cohort), output_dir=Path(output_dir), **settings)
    _announce(config["study"][-1] if "study" in config.raw else run_study(config))


def search(
    bundle: str,
    *,
    cohort: str,
    output_dir: str,
    trials: int = 20,
    space: str | None = None,
    sampler: str = "random",
    recipe: str | None = None,
    **settings: Any,
) -> None:
    """Search for a bundle's best settings, with the test patients set aside. Run it again to go on.

    Args:
        bundle: a bundle's name or folder.
        cohort: the table, with one row per scan or eye.
        output_dir: where to write trials.csv and best.yaml.
        trials: how many in all.
        space: a YAML file of settings to try, in place of the bundle's `search_space`.
        sampler: random, or tpe to learn from earlier trials.
        recipe: as for `study`.
    """
    from amd_workflows.bundle.settings import typed
    from amd_workflows.study import run_search

    config = _training_config(bundle, recipe, cohort=Path(cohort), output_dir=Path(output_dir), **settings)
    print(run_search(config, trials=typed("trials", trials), space=Path(space) if space else None, sampler=sampler))


def compare(reference: str, *runs: str, model: str | None = None) -> None:
    """Test runs against a reference on the same patients and folds, as for an ablation. Prints CSV.

    Args:
        reference: a run's folder.
        runs: the runs to compare with it.
        model: such as image; by default, each run's primary model.
    """
    from amd_workflows.report import compare_runs
    from tabular.tables.files import write_csv

    write_csv(compare_runs(Path(reference), [Path(run) for run in runs], model).round(4), sys.stdout)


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
        model: a trained bundle, its zip, or the run that holds it.
        cohort: a table, a scan, or a folder tree of scans. Run again on a folder, it does only what is new.
        output_dir: where to write.
    """
    from amd_workflows.bundle import Config

    _announce(Config.for_model(model, cohort=Path(cohort), output_dir=Path(output_dir), **settings)["inference"][-1])


def describe(model: str) -> None:
    """Print a model's card: what it predicts, from what, and how well.

    Args:
        model: a trained bundle, its zip, or the run that holds it.
    """
    from amd_workflows.bundle.card import model_card
    from amd_workflows.bundle.locate import find_model, read_metadata

    print(model_card(read_metadata(find_model(model))))


def export(
    model: str,
    file: str,
    *,
    name: str | None = None,
    version: str | None = None,
    licence: str | None = None,
    overwrite: bool = False,
    trust_code: bool = False,
) -> None:
    """Write a trained bundle as a zip to share, or its network as ONNX.

    Args:
        model: a run, or a trained bundle.
        file: the output, as .zip or .onnx.
        name: of the folder inside the zip; by default the bundle's.
        version: such as 1.0.0.
        licence: a file with the terms for the weights.
        overwrite: replace the output.
        trust_code: for ONNX, build a network that is not the toolkit's own.
    """
    from amd_workflows.bundle.settings import checked
    from amd_workflows.share import export_model

    switches = checked({"overwrite": overwrite, "trust_code": trust_code}, _defaults(export))
    export_model(model, Path(file), name=name, version=version, licence=Path(licence) if licence else None, **switches)
    print(f"Exported: {file}")


def segment(scan: str, *, output_dir: str, model: str = "retina_segmentation", **settings: Any) -> None:
    """Find the retina's layers, fluid and PED, and measure them.

    Where the file does not say, pass --axial_um, --lateral_um, --bscan_um and --eye.

    Args:
        scan: a scan, a folder of scans, or a table.
        output_dir: where to write.
        model: a run that fine-tuned the segmenter.
    """
    predict(model, cohort=scan, output_dir=output_dir, **settings)


COMMANDS = {
    command.__name__: command
    for command in (
        simulate,
        demo,
        cohort,
        check,
        convert,
        study,
        search,
        compare,
        fuse,
        predict,
        segment,
        describe,
        export,
    )
}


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
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
    except Exception as error:
        if mistake := mistake_behind(error):
            exit_with(mistake)
        raise
