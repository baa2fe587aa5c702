"""Simulated cohorts, whose outcomes have a known cause."""

from amd_workflows.simulate.cohort_writer import write_cohort
from amd_workflows.simulate.diagnosis import DiagnosisCohort
from amd_workflows.simulate.treatment import TreatmentCohort

__all__ = ["DiagnosisCohort", "TreatmentCohort", "write_cohort"]
