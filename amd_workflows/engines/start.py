"""Where training starts. Everything here comes from the training rows alone."""

import numpy as np
import pandas as pd
import torch
from scipy.special import logit

from amd_networks import VolumeNet
from amd_workflows.data import FeatureStore
from tabular import Cohort
from tabular.models.ridge_penalty import choose_penalty

QUIET_FEATURE = 0.1  # of the mean SD, added to each, so that a feature that barely varies is not blown up


def start_network(
    network: VolumeNet, cases: Cohort, rows: pd.Index, features: FeatureStore, *, train_encoder: bool, regularise: bool
) -> torch.nn.Module:
    """The part of `network` that trains: all of it, or the head alone. It starts by predicting the training mean.

    With `regularise`, features and numeric outcomes are standardised, and each output gets the L2 penalty that a
    ridge or logistic path picks by leaving out patients.
    """
    training = cases.take(rows)
    labels, binary = training.labels.to_numpy(), np.array(cases.task.binary)
    means = np.nanmean(labels, axis=0)
    network.head.start(offset=np.where(binary, logit(means.clip(1e-3, 1 - 1e-3)), means))
    if regularise:
        pooled = torch.stack([bscans.mean(dim=0) for bscans in features.of(rows)]).double().numpy()
        centre, spread = pooled.mean(axis=0), pooled.std(axis=0)
        spread += QUIET_FEATURE * spread.mean() + 1e-12
        standard = (pooled - centre) / spread
        penalties = [
            choose_penalty(standard[known], column[known], training.patients[known], is_binary)
            for column, known, is_binary in zip(labels.T, ~np.isnan(labels.T), binary, strict=True)
        ]
        scale = np.where(binary, 1, np.nanstd(labels, axis=0) + 1e-12)
        network.head.start(feature_mean=centre, feature_scale=spread, scale=scale, l2=penalties)
    return (network if train_encoder else network.head).to(features.device)
