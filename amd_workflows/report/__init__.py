"""A run's result files, and the page that is made from them."""

from amd_workflows.report.contact_sheet import write_contact_sheet
from amd_workflows.report.page import summary, write_report
from amd_workflows.report.results import write_results

__all__ = ["summary", "write_contact_sheet", "write_report", "write_results"]
