"""Times every path on a small input and on a larger one, beside its baseline.

    python -m scripts.benchmark FOLDER [CASE...]

The radiomics case needs `pip install --no-deps pyfeats mahotas`. A ratio above 1 means that amd-oct is faster.
"""

import platform
from pathlib import Path

import fire
import joblib
import torch

from amd_networks.precision import resolve_precision
from scripts.benchmark import epochs, features, studies, tables

CASES = {
    case.__name__: case
    for case in (
        *(studies.start_up, studies.study, studies.screening, studies.screening_memory, epochs.epochs),
        *(tables.clinical, tables.bootstrap, tables.forest, features.radiomics, features.segmentation),
    )
}


def main(folder: str, *cases: str) -> None:
    precision = resolve_precision("auto", torch.device("cpu"))
    print(f"{platform.machine()}, {joblib.cpu_count()} cores, {torch.get_num_threads()} torch threads, {precision}")
    print("| Work | Input | amd-oct | Baseline | Ratio |\n|---|---|---|---|---|")
    for name in cases or CASES:
        for work, size, ours, baseline in CASES[name](Path(folder).absolute()):
            print(f"| {work} | {size} | {ours:.3g} | {baseline:.3g} | {baseline / ours:.3g} |", flush=True)


fire.Fire(main)
