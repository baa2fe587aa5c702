"""Assembles a run's report: one page that needs no other file."""

import json
import textwrap
from pathlib import Path
from typing import Any

import jinja2

from amd_workflows.report import figures, sensitivity
from amd_workflows.report.answer import answer
from amd_workflows.report.comparison import transfer_table
from amd_workflows.report.methods import methods
from amd_workflows.report.radiomics import texture_parts
from amd_workflows.report.run_files import Run
from amd_workflows.report.saliency import saliency_pictures
from amd_workflows.report.scan_pictures import before_and_after
from amd_workflows.report.screening import risk_against_time, trial_parts
from amd_workflows.report.sensitivity_figures import eye_pictures
from amd_workflows.report.tables import Table, case_table, metric_tables, subgroup_table, univariate_table

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("amd_workflows.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def write_report(folder: Path) -> Path:
    run = Run(folder)
    samples, dropouts = folder / "samples.npz", run.table("dropouts")
    page = TEMPLATES.get_template("report.html").render(
        facts=run.facts,
        answers=_answers(run),
        cohort=Table("The cases that were analysed.", run.table("characteristics")),
        dropouts=len(dropouts)
        and Table(
            "Cases with and without an outcome. A standardised difference beyond ±0.1 suggests that those who dropped "
            "out differ, and that the results may not hold for them.",
            dropouts,
        ),
        sections=[
            (outcome["label"], (sensitivity.parts if "points" in run.facts else _outcome_parts)(run, outcome))
            for outcome in run.facts["outcomes"]
        ],
        eyes=eye_pictures(folder / "sensitivity", bool(run.facts.get("external"))),
        transfer=transfer_table(run),
        saliency=saliency_pictures(folder, run.table("bscan_weights")),
        samples=before_and_after(samples) if samples.is_file() else None,
        methods=methods(run.facts, scored=bool(run.splits)),
    )
    (path := folder / "report.html").write_text(page, encoding="utf-8")
    return path


def write_plain(folder: Path, title: str, text: str, items: list, *, simulated: bool = False) -> None:
    """The report of a run that has no prediction table. With no `items`, the run has a page of its own."""
    text = "Simulated: this says nothing about patients. " * simulated + text
    (folder / "run.json").write_text(json.dumps({"summary": text}), encoding="utf-8")
    if items:
        page = TEMPLATES.get_template("plain.html").render(title=title, summary=text, items=items, simulated=simulated)
        (folder / "report.html").write_text(page, encoding="utf-8")


def summary(folder: Path) -> str:
    """The report's opening, as plain text."""
    if text := json.loads((folder / "run.json").read_text(encoding="utf-8")).get("summary"):
        return textwrap.fill(text, 100)
    run = Run(folder)
    paragraphs = [" ".join(sentences) for sentences in _answers(run)]
    if run.facts["simulated_cases"] or run.facts["simulated_model"]:
        paragraphs.insert(0, "Simulated: this tests the software and says nothing about patients.")
    return "\n\n".join(textwrap.fill(paragraph, 100) for paragraph in paragraphs)


def _answers(run: Run) -> list[list[str]]:
    return [
        (sensitivity.answer if "points" in run.facts else answer)(run, outcome) for outcome in run.facts["outcomes"]
    ]


def _outcome_parts(run: Run, outcome: dict[str, Any]) -> list[tuple[str, list]]:
    """Titled lists of tables and pictures."""
    parts: list[tuple[str, list]] = [("Predictions", [case_table(run, outcome)])] if run.facts.get("external") else []
    main = "r2" if outcome["kind"] == "number" else "auroc"
    if not (
        splits := [split for split in run.splits if run.metric(outcome["name"], run.primary, main, split) is not None]
    ):
        return parts
    comparison = [
        item
        for split in splits
        for item in (*metric_tables(run, outcome, split), figures.model_comparison(run, outcome, split))
    ]
    if outcome["kind"] == "number":
        behaviour = [figures.predicted_against_true(run, outcome)]
    else:
        decided = [figures.confusion_matrices(run, outcome)] if "decision" in run.predictions else []
        behaviour = [figures.risk_curves(run, outcome), *decided, *risk_against_time(run, outcome)]
    parts += [("Model comparison", comparison), ("Predictions against outcomes", behaviour)]
    parts += texture_parts(run)
    if trial := trial_parts(run, outcome):
        parts.append(("Recruiting for a trial", trial))
    if univariate := univariate_table(run, outcome):
        parts.append(("Each feature alone", [univariate]))
    if subgroups := subgroup_table(run, outcome):
        parts.append(("Subgroups", [subgroups]))
    shap = run.table("shap")
    if len(shap := shap[shap["target"] == outcome["targets"][0]]):
        parts.append(("What drives the predictions", [figures.shap_summary(shap, outcome)]))
    return parts
