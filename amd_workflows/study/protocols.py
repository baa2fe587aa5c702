"""Carrying a study's model over to the protocols that it left out."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from amd_workflows.bundle import Config
from amd_workflows.errors import mistake_behind
from tabular.cohort import OTHER_PROTOCOL
from tabular.tables.columns import heading

log = logging.getLogger(__name__)
SHARED_PATIENT = "the patient trained the first protocol's model"


def transfers(config: Config) -> Iterator[tuple[str, Config | str]]:
    """For each other protocol, a study that fine-tunes the finished run's model on it, or why there can be none."""
    cases, run = config["cases"], config["run_folder"].path
    left_out = cases.excluded[cases.excluded["reason"].str.startswith(OTHER_PROTOCOL)]
    for number, protocol in enumerate(sorted(set(left_out.get("protocol", ()))), 1):
        places = {"pretrained": run / "bundle", "output_dir": run / "transfer" / f"{number}_{heading(protocol)[:40]}"}
        study = config.overridden(places | {"test_share": config["transfer_test_share"], "tuned_on": None})
        study = study.replacing(task=replace(cases.task, protocol=protocol))
        listed = study["listed"]
        shared = listed.table.index[listed.table["patient"].isin(cases.patients)]
        study = study.replacing(listed=listed.without(pd.Series(SHARED_PATIENT, shared)))
        try:
            study["splits"]
        except Exception as error:
            if not (mistake := mistake_behind(error)):
                raise
            log.warning("Warning: the model is not carried over to the protocol %s. %s", protocol, mistake)
            yield protocol, str(mistake).replace(str(cases.source), Path(cases.source).name)
        else:
            yield protocol, study
