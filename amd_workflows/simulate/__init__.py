"""Simulated cohorts, whose outcomes have a known cause."""

from amd_workflows.simulate.cohort_writer import write_cohort
from amd_workflows.simulate.diagnosis import DiagnosisCohort
from amd_workflows.simulate.loading import LoadingCohort
from amd_workflows.simulate.perimetry import PerimetryCohort
from amd_workflows.simulate.progression import ProgressionCohort
from amd_workflows.simulate.recurrence import RecurrenceCohort
from amd_workflows.simulate.treatment import OutlinedCohort, TreatmentCohort

__all__ = [
    "DiagnosisCohort",
    "LoadingCohort",
    "OutlinedCohort",
    "PerimetryCohort",
    "ProgressionCohort",
    "RecurrenceCohort",
    "TreatmentCohort",
    "write_cohort",
]
