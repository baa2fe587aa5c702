"""A trained bundle in forms that others can use."""

from amd_workflows.share.export import export_model

__all__ = ["export_model"]
