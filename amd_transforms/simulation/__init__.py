"""Simulated retinas with known truth."""

from amd_transforms.simulation.anatomy import Disease
from amd_transforms.simulation.devices import DEVICES, Device
from amd_transforms.simulation.draw_eye import LABELS, SimulatedEye, draw_eye
from amd_transforms.simulation.training_eye import draw_training_eye

__all__ = ["DEVICES", "LABELS", "Device", "Disease", "SimulatedEye", "draw_eye", "draw_training_eye"]
