"""The how-tos' `sh` and `python` blocks, run as they stand. Studies get the quick settings."""

import re
import shlex
import shutil
from pathlib import Path

from amd_workflows.bundle import find_bundle

from commands import QUICK, amd_oct, copy_of, read, saved

DOCS = Path(__file__).parents[2] / "docs"


def test_the_how_tos_run(acuity_run, treated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(acuity_run / "bundle", "runs/acuity/bundle")
    shutil.copytree(treated.with_name("scans"), "archive", ignore=shutil.ignore_patterns("sim00[1-9]*"))
    saved(copy_of(treated).head(2), "new.csv")
    saved(copy_of(treated).tail(20), "site_b.csv")
    for page in ("sharing", "new_site", "scale"):
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL):
            if language == "python":
                exec(code, {})
            for _, *words in map(shlex.split, code.splitlines()) if language == "sh" else ():
                amd_oct(*words, **QUICK if words[0] == "study" else {})
    assert "received" in set(read(tmp_path / "runs/tuned")["model"])
    assert len(read(tmp_path / "runs/screened", "ranking")) == 9


def test_a_new_outcome_needs_no_python(treated, tmp_path):
    bundle = shutil.copytree(find_bundle("bcva_outcome"), tmp_path / "cst_outcome")
    edits = {
        "target: bcva_followup": "target: cst_followup",
        "baseline: bcva": "baseline: cst",
        '"name": "bcva_outcome"': '"name": "cst_outcome"',
    }
    for file in (bundle / "configs" / name for name in ("train.yaml", "metadata.json")):
        file.write_text(re.sub("|".join(edits), lambda found: edits[found[0]], file.read_text()))
    amd_oct("study", bundle, cohort=treated, output_dir=tmp_path / "run", **QUICK)
    amd_oct(
        "predict",
        tmp_path / "run",
        cohort=saved(copy_of(treated).head(2), tmp_path / "a.csv"),
        output_dir=tmp_path / "new",
    )
    assert set(read(tmp_path / "new")["target"]) == {"cst_followup"}
    assert "Bundle cst_outcome" in (tmp_path / "new" / "report.html").read_text()
