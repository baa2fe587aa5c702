"""Radiomic features of a region, and their maps."""

from amd_transforms.texture.features import FEATURES, feature_maps, texture_features

__all__ = ["FEATURES", "feature_maps", "texture_features"]
