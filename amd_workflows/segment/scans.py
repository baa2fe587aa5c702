"""`amd-oct segment`: one scan, a folder of them, or a table's."""

from pathlib import Path

import pandas as pd

from amd_transforms import Scan, read_scan
from amd_workflows.bundle import Config
from amd_workflows.data.scan_store import reading_options, scan_path
from amd_workflows.errors import WorkflowError
from amd_workflows.report import write_plain, write_segmentation
from amd_workflows.report.tables import MAX_CASES, Table
from tabular import Cohort, Sheet, Task, read_cohort
from tabular.tables.files import write_csv

SHOWN = {"cst_um": "CST (µm)", "retinal_volume_mm3": "Volume (mm³)", "confidence": "Confidence", "folder": "Folder"}


def listed_scans(sheet: Sheet) -> Cohort:
    sheet.require("scan")
    return read_cohort(sheet, Task(outcomes=[], features={}), need_outcome=False).settle()


def segment_scans(config: Config) -> Path:
    """One scan's files go into the output folder. Several get a folder each, and one `measures.csv`."""
    folder, cases = config["run_folder"], config["cases"]
    table, alone = cases.table, len(cases) + len(cases.excluded) == 1

    def load(row: int) -> Scan:
        path = scan_path(cases.source.parent, table.at[row, "scan"])
        return config["preprocessing"](read_scan(path, **reading_options(table.loc[row], config["reading"])))

    with folder.writing() as staging:

        def save(row: int, scan: Scan) -> dict:
            place = "" if alone else f"segmented/row_{row}"
            return write_segmentation(staging / place, scan, Path(table.at[row, "scan"]).name) | {"folder": place}

        found, failures = config["evaluator"].each(load, save)
        if not found:
            raise WorkflowError("\n".join(failures.values()))
        measures, cases = pd.DataFrame.from_dict(found, "index"), cases.without(pd.Series(failures, dtype=object))
        doubtful = f"Doubtful B-scans: {measures['doubtful_bscans'].sum()}."
        if alone:
            cst = measures["cst_um"].iloc[0]
            thickness = f"The CST, from ILM to Bruch's membrane, is {cst:.0f} µm. " if pd.notna(cst) else ""
            write_plain(staging, "", thickness + doubtful, [])
        else:
            measures = cases.keys.drop(columns="eye").join(measures)
            write_csv(measures, staging / "measures.csv")
            write_csv(cases.exclusions, staging / "excluded.csv")
            cells = (
                measures.filter(["scan", *SHOWN])
                .head(MAX_CASES)
                .round(2)
                .astype(object)
                .fillna("")
                .rename(columns=SHOWN)
            )
            text = f"{len(found)} scans were segmented and {len(cases.excluded)} left out (excluded.csv). {doubtful}"
            write_plain(
                staging,
                "Segmentation",
                text,
                [Table("measures.csv has every scan and measure.", cells)],
                simulated=cases.simulated,
            )
    return folder.path / "report.html"
