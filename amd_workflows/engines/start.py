"""Where training starts. Everything here comes from the training rows alone."""

import numpy as np
import pandas as pd
import torch
from scipy.special import logit

from amd_networks import AttentionHead, MeanHead, VolumeNet
from amd_workflows.bundle import Source
from amd_workflows.data import CaseDataset, FeatureStore, pad_collate
from amd_workflows.errors import WorkflowError
from tabular import Cohort
from tabular.models.ridge_penalty import choose_penalty

QUIET_FEATURE = 0.1  # of the mean SD, added to each, so that a feature that barely varies is not blown up


def start_network(
    network: VolumeNet,
    cases: Cohort,
    rows: pd.Index,
    features: FeatureStore,
    *,
    train_encoder: bool,
    regularise: bool,
    source: Source | None = None,
) -> torch.nn.Module:
    """The part of `network` that trains: all of it, or the head alone. It starts as `source`, or at the training mean.

    With `regularise`, features and numeric outcomes are standardised, and each output gets the L2 penalty that a
    ridge or logistic path picks by leaving out patients. It pulls towards the start.
    """
    training, head = cases.take(rows), network.head
    labels, weights, binary = training.labels.to_numpy(), training.weights.to_numpy(), np.array(cases.task.binary)
    if source:
        try:
            head.load_state_dict(
                {n.removeprefix("head."): w for n, w in source.weights.items() if n.startswith("head.")}
            )
        except RuntimeError as error:
            raise WorkflowError(f"The weights in {source.folder} do not match its own network.") from error
    else:
        means = np.nanmean(labels * weights, axis=0)
        head.start(offset=np.where(binary, logit(means.clip(1e-3, 1 - 1e-3)), means))
        if head.graded:
            _scale_graded(head, training.graded, emphasis=regularise)
    if regularise:
        batch = pad_collate(CaseDataset(cases, features.scans, rows=rows, features=features).data)
        present = batch["position"].isfinite()[..., None]
        joined = head.join(batch["image"], batch["graded"])
        pooled = (present.transpose(1, 2).float() @ joined / present.sum(dim=1, keepdim=True))[:, 0].double()
        if not source:
            _scale_features(head, pooled)
            head.start(scale=np.where(binary, 1, np.nanstd(labels, axis=0) + 1e-12))
        with torch.no_grad():
            outputs = head.eval()(batch["image"], batch["position"], batch["graded"]).double().numpy()
        if isinstance(head, AttentionHead):
            # A small lesion all but vanishes from the mean, which would then ask for a head that learns nothing.
            pooled = joined.masked_fill(~present, -torch.inf).amax(dim=1).double()
        standard = ((pooled - pooled.mean(dim=0)) / head.feature_scale).numpy()
        penalties = [
            choose_penalty(standard[known], y[known], training.patients[known], yes_no, weight[known], start[known])
            for y, known, yes_no, weight, start in zip(
                labels.T, ~np.isnan(labels.T), binary, weights.T, outputs.T, strict=True
            )
        ]
        head.start(l2=penalties)
        if isinstance(head, AttentionHead):
            # It sees single B-scans, which vary otherwise than the maxima that chose the penalty.
            head.l2 *= float(
                (joined[present[..., 0]].var(dim=0) / head.feature_scale**2).mean() / standard.var(axis=0).mean()
            )
    head.drop_anchor()
    return (network if train_encoder else head).to(features.device)


def _scale_features(head: MeanHead, pooled: torch.Tensor) -> None:
    width = pooled.shape[1] - head.graded
    spread = pooled[:, :width].std(dim=0, correction=0)
    head.feature_mean[:width] = pooled[:, :width].mean(dim=0)
    head.feature_scale[:width] = spread + QUIET_FEATURE * spread.mean() + 1e-12


def _scale_graded(head: MeanHead, graded: np.ndarray, *, emphasis: bool) -> None:
    """With `emphasis` they vary as much in all as the encoder's features, so that the penalty does not drown them."""
    table, boost = pd.DataFrame(graded), np.sqrt(len(head.feature_mean) / head.graded) if emphasis else 1
    head.feature_mean[-head.graded :] = torch.tensor(table.mean().fillna(0).to_numpy())
    head.feature_scale[-head.graded :] = torch.tensor(table.std().where(table.std() > 0, 1).to_numpy() / boost)
