"""Simulated retinas with known truth."""

from amd_transforms.simulation.anatomy import Disease
from amd_transforms.simulation.devices import DEVICES, Device
from amd_transforms.simulation.draw_eye import LABELS, SimulatedEye, draw_eye

__all__ = ["DEVICES", "LABELS", "Device", "Disease", "SimulatedEye", "draw_eye"]
