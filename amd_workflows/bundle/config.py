"""A bundle's effective config: its files, with a user's overrides."""

import copy
import inspect
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

import yaml
from monai.bundle import ConfigParser, ConfigWorkflow

from amd_workflows.bundle.locate import WEIGHTS, find_bundle, find_model, read_metadata, shipped_bundles
from amd_workflows.bundle.settings import check_settings, typed
from amd_workflows.bundle.trust import vet
from amd_workflows.errors import WorkflowError, exit_with, mistake_behind

# What a trained bundle fixes. These ids, and those they refer to, are copied into its inference config.
MODEL_IDS = ("network_def", "preprocessing")
LOCAL = ("segmenter_model", "precision")  # they refer to these too, which belong to the machine


class Config:
    """`config[id]` builds an id on first use and then keeps it. `raw` holds the ids as they are written."""

    def __init__(self, parser: ConfigParser, folder: Path) -> None:
        self.parser, self.folder = parser, folder

    @classmethod
    def load(cls, folder: Path, files: Sequence[str | Path], overrides: Mapping[str, Any]) -> "Config":
        parser = ConfigParser()
        parser.read_config([folder.absolute() / "configs" / name for name in files])
        return cls(parser, folder).overridden(overrides)

    @classmethod
    def for_training(cls, bundle: str | Path, recipe: str | None = None, **overrides: Any) -> "Config":
        folder = find_bundle(bundle)
        received = (folder / WEIGHTS).is_file() and folder.resolve() not in map(
            Path.resolve, shipped_bundles().values()
        )
        if received and typed("trust_code", overrides.get("trust_code")) is not True:
            raise WorkflowError(
                f"{folder} is a trained model, and its configs are code. To fine-tune it, name its kind of bundle "
                f"and pass it as --pretrained. To run its own configs, pass --trust_code True."
            )
        overlays = []
        for name in [name for name in (recipe or "").split(",") if name not in ("", "default")]:
            overlays.append(Path(name).absolute() if name.endswith(".yaml") else folder / "configs" / f"{name}.yaml")
            if not overlays[-1].is_file():
                raise WorkflowError(f"The bundle {folder.name} has no recipe `{name}`: there is no {overlays[-1]}.")
        return cls.load(folder, ["train.yaml", *overlays], overrides)

    @classmethod
    def for_model(cls, model: str | Path, **overrides: Any) -> "Config":
        """The toolkit's own inference config around a model's vetted parts, or with `trust_code` the model's."""
        folder = find_model(model)
        trusted = typed("trust_code", overrides.get("trust_code")) is True
        return cls.load(
            folder if trusted else _template(folder), ["inference.yaml"], overrides | {"bundle_root": folder}
        )

    def __reduce__(self) -> tuple:
        """For another process, which may run in another folder."""
        raw = {
            name: value.absolute() if isinstance(value, Path) and str(value) not in shipped_bundles() else value
            for name, value in self.raw.items()
        }
        return _rebuilt, (raw | {"config": None}, self.folder.absolute())

    @property
    def name(self) -> str:
        return str(read_metadata(self["bundle_root"])["name"])

    @property
    def has_network(self) -> bool:
        return "encoder" in self.raw and self["cases"].has_scans

    @property
    def raw(self) -> dict[str, Any]:
        return self.parser.get()

    def __getitem__(self, name: str) -> Any:
        if name.partition("::")[0] not in self.raw:
            raise WorkflowError(f"This command does not apply to {self.folder.name}, which has no `{name}`.")
        return self.parser.get_parsed_content(name)

    def require(self, name: str) -> Any:
        if self[name] is None:
            raise WorkflowError(f"Pass --{name}.")
        return self[name]

    def replacing(self, **objects: Any) -> "Config":
        """A config with nothing built yet, in which some ids are given objects."""
        kept = {name: copy.deepcopy(v) if isinstance(v, dict | list) else v for name, v in self.raw.items()}
        parser = ConfigParser(kept | objects)
        parser.locator = self.parser.locator  # its table of MONAI's classes takes long to build
        parser["config"] = replaced = Config(parser, self.folder)
        return replaced

    def overridden(self, flags: Mapping[str, Any]) -> "Config":
        """A config with nothing built yet, and with a user's flags applied and checked."""
        config = self.replacing()
        for name, value in flags.items():
            try:
                config.parser[name] = typed(name, value)
            except (KeyError, IndexError, ValueError) as error:
                raise mistake_behind(error) or WorkflowError(f"This bundle has no setting `{name}`.") from None
        config.settle()
        return config

    def settle(self) -> None:
        """Give the settings their types, check them, and tell the config where it lies."""
        raw = {name: typed(name, value) for name, value in self.raw.items()}
        files = ["train.yaml"]
        if raw.get("pretrained") == "@bundle_root":
            raw["pretrained"] = raw.get("bundle_root") or self.folder
        raw["bundle_root"] = Path(raw.get("bundle_root") or self.folder)
        if "inference" in raw or "evaluating" in raw:
            raw, files = self._with_trained_model(raw), ["inference.yaml", "evaluate.yaml"]
        elif raw.get("pretrained"):
            raw = self._with_source_model(raw)
        defaults: dict[str, Any] = {}
        for folder in (self.folder, raw["bundle_root"]):
            for file in [*(folder / "configs").glob("*.yaml"), *(folder / "configs" / name for name in files)]:
                defaults |= read_config(file) if file.is_file() else {}
        check_settings(raw, defaults)
        self.parser.set(raw | {"config": self})

    def _with_trained_model(self, raw: dict[str, Any]) -> dict[str, Any]:
        """Complete the config from the trained bundle. Against another bundle's files, the model's own ids win."""
        model = find_model(raw["bundle_root"])
        trained = read_config(model / "configs" / "inference.yaml")
        if model.resolve() == self.folder.resolve():
            return trained | raw | {"bundle_root": model}
        fixed = self._fixed_by(model, trained, raw)
        ours = read_config(_template(model) / "configs" / "inference.yaml")
        return ours | raw | fixed | {"bundle_root": model, "uses_scans": trained.get("uses_scans") is not False}

    def _with_source_model(self, raw: dict[str, Any]) -> dict[str, Any]:
        """For fine-tuning: the network and preprocessing are the received model's."""
        model = find_model(raw["pretrained"])
        trained = read_config(model / "configs" / "inference.yaml")
        if "uses_scans" not in trained or not trained["uses_scans"]:
            return raw
        fixed = self._fixed_by(model, trained, raw)
        fixed["network_def"] = fixed["network_def"].get("member", fixed["network_def"])
        return raw | fixed | ({"encoder_weights": model / WEIGHTS} if "encoder" in fixed else {})

    def _fixed_by(self, model: Path, trained: dict[str, Any], raw: Mapping[str, Any]) -> dict[str, Any]:
        """The ids that the model's weights depend on. No flag may change them."""
        try:
            needed = referred_to(trained, MODEL_IDS)
        except KeyError as error:
            raise WorkflowError(f"{model} lacks {error} in its inference.yaml. Copy the whole bundle again.") from error
        fixed = {name: trained[name] for name in needed if name not in LOCAL}
        if not raw.get("trust_code"):
            ours = read_config(_template(model) / "configs" / "inference.yaml")
            vet(model, trained, fixed, {name: value for name, value in ours.items() if name not in MODEL_IDS})
        recipes = [read_config(file) for file in (self.folder / "configs").glob("*.yaml")]
        for name in [name for name, value in fixed.items() if not isinstance(value, dict) and name in raw]:
            if raw[name] != fixed[name] and all(raw[name] != recipe.get(name) for recipe in recipes):
                raise WorkflowError(f"--{name} is {raw[name]}, but the weights in {model} need {fixed[name]}.")
        return fixed | ({"segmenter_model": model} if "segmenter_model" in needed else {})


def _rebuilt(raw: dict[str, Any], folder: Path) -> Config:
    return Config(ConfigParser(raw), folder).replacing()


def _template(model: Path) -> Path:
    """The toolkit's bundle whose inference config serves a model. All outcome bundles have the same one."""
    shipped = shipped_bundles()
    return shipped.get(read_metadata(model)["amd_oct"].get("runs_as"), shipped["bcva_outcome"])


def read_config(file: Path) -> dict[str, Any]:
    try:
        return dict(yaml.load(file.read_text(encoding="utf-8"), yaml.CSafeLoader))
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise WorkflowError(f"{file} is not a well-formed config: {error}") from error


def referred_to(raw: Mapping[str, Any], roots: Sequence[str]) -> list[str]:
    """`roots` and every top-level id that they need, in the config's order."""
    found, waiting = set(), list(roots)
    while waiting:
        if (name := waiting.pop()) not in found and name not in ("bundle_root", "device"):
            found.add(name)
            references = ConfigParser().ref_resolver.find_refs_in_config(raw[name], name)
            waiting += [reference.split("::")[0] for reference in references]
    return [name for name in raw if name in found]


def prepare() -> None:
    """For a config's `initialize`. A config cannot see itself, so the running workflow is found on the call stack."""
    if getattr(sys.modules["__main__"].__spec__, "name", "") == "monai.bundle.__main__":
        sys.excepthook = _plain_errors
    for frame in inspect.stack(context=0):
        if isinstance(workflow := frame.frame.f_locals.get("self"), ConfigWorkflow):
            return Config(workflow.parser, Path(workflow.config_root_path).absolute().parent).settle()
    raise WorkflowError(
        "This config must be run by MONAI's ConfigWorkflow, or loaded with amd_workflows.bundle.Config."
    )


def _plain_errors(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if mistake := mistake_behind(error):
        exit_with(mistake)
    sys.__excepthook__(kind, error, trace)
