"""The methods text, written from the settings that a run recorded."""

from typing import Any

from amd_workflows.report.wording import listed, lowered, model_name
from tabular.tables.columns import label

FAMILIES = {
    "ElasticNet": "an elastic net (penalty chosen by cross-validation)",
    "Forest": "a random forest (patients resampled, node size chosen out of bag)",
    "Boosting": "XGBoost (depth and rounds chosen by cross-validation)",
}


def methods(facts: dict[str, Any], scored: bool) -> list[str]:
    design, network = facts.get("design", {}), facts.get("network")
    paragraphs = [_network(network) if network else "", _models(facts, design), _validation(facts, design)]
    versions = listed([f"{name} {version}" for name, version in facts["versions"].items()])
    return [
        *filter(None, paragraphs),
        f"{_statistics(facts) if scored else ''} The analysis used {versions}, with seed {facts['seed']}.".strip(),
    ]


def _network(n: dict[str, Any]) -> str:
    weights = "weights from a local file" if n["own_weights"] else "its published pretrained weights"
    taken = f"the averaged maps of its last {n['stages']} stages" if n["stages"] else "its pooled output"
    pooled = (
        "Features were averaged over B-scans and fed a linear head"
        if n["pool"] == "features"
        else ("A linear head predicted from each B-scan, and the predictions were pooled")
    )
    penalties = [
        *(["an L2 penalty chosen by leaving out training patients"] if n["regularised"] else []),
        *([f"an L1 penalty of {n['l1']:g}"] if n["l1"] else []),
        *([f"dropout of {n['dropout']:g}"] if n["dropout"] else []),
    ]
    text = (
        f"For each scan, {listed(n['preprocessing'] or ['nothing was changed'])}. "
        f"Each B-scan was encoded by {n['encoder']} ({weights}, {n['precision']}), "
        f"giving {n['width']:,} features from {taken}. "
        f"{pooled}{f', with {listed(penalties)}' if penalties else ''}. "
    )
    if not n["train_encoder"]:
        return f"{text}The encoder was frozen, and the head was fitted by {n['optimizer']}."
    rates = listed([f"{rate:g}" for rate in dict.fromkeys(n["learning_rates"])])
    augmented = f" Training data were augmented with {listed(n['augmentation'])}." if n["augmentation"] else ""
    return (
        f"{text}Encoder and head were trained together by {n['optimizer']} (initial learning rate {rates}) "
        f"for {n['epochs']} epochs, in batches of {n['batch_size']} {'B-scans' if n['per_bscan'] else 'scans'}; "
        f"the last epoch was kept.{augmented}"
    )


def _models(facts: dict[str, Any], design: dict[str, Any]) -> str:
    primary = f"The primary model ({lowered(model_name(facts['primary']))}) was named in advance by the bundle."
    if not facts["features"] or "families" not in design:
        return primary
    families = listed([FAMILIES.get(kind, kind) for kind in design["families"].values()])
    text = f"The clinical features were {listed([lowered(label(name)) for name in facts['features']])}"
    if absent := design["absent_features"]:
        text += f" (the table had no {listed(absent)})"
    text += f". Missing values took the training mean. They were modelled by {families}."
    if any(model.startswith("stack_") for model in facts["models"]):
        source = (
            f"predictions made elsewhere ({listed(design['given_scores'])})"
            if "given_scores" in design
            else "the image prediction"
        )
        text += f" Each was also stacked, with {source} as a further feature, and averaged with it at equal weight."
    return f"{text} {primary}"


def _validation(facts: dict[str, Any], design: dict[str, Any]) -> str:
    if facts.get("external"):
        return (
            "The trained model was applied unchanged, with the thresholds and intervals from its training. A trained "
            "bundle holds no patient ids, so the software cannot confirm that these patients are new to it."
        )
    if "validation_fold" in design:
        return f"One network was trained on all folds of patients but fold {design['validation_fold']}."
    text = "All eyes and visits of a patient stayed together. "
    if design["test_patients"]:
        text += f"A test set of {design['test_patients']} patients was set aside first. "
    folds = "the supplied folds" if design["own_folds"] else "folds stratified by outcome"
    repeats = f", repeated {design['repeats']} times" if design["repeats"] > 1 else ""
    text += f"Models were assessed by {design['folds']}-fold cross-validation ({folds}{repeats}). "
    text += "Scaling, imputation, tuning, thresholds and intervals were set within each training set."
    if network := facts.get("network"):
        text += (
            f" Held-out image predictions for that purpose came from a further {design['inner_folds']} folds within it."
            if design["inner_folds"]
            else " Held-out image predictions for that purpose came from the other folds, whose networks had seen "
            "the held-out patients, so cross-validated stacking and image thresholds are optimistic."
        )
        saved = f"the mean of the {network['networks']} folds' networks" if network["networks"] > 1 else "one network"
        return f"{text} The saved model has {saved}, and clinical models refitted on all development patients."
    return f"{text} The saved model was refitted on all development patients."


def _statistics(facts: dict[str, Any]) -> str:
    kinds = {outcome["kind"] for outcome in facts["outcomes"]}
    text = (
        f"Confidence intervals and paired tests come from {facts['resamples']:,} bootstrap resamples of patients. "
        "They reflect who was scored, not the variation that retraining would add."
    )
    if kinds - {"number"}:
        text += " AUROC and AUPRC were computed within each fold and averaged."
    if "yes_no" in kinds:
        text += " Thresholds are the point nearest the top-left corner of the ROC curve of held-out training patients."
    if "number" in kinds:
        text += " Prediction intervals are conformal, with a width that varies with the predicted value."
    return text
