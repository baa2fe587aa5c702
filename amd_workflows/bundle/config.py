"""A bundle's effective config: its files, with a user's overrides."""

import copy
import inspect
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

from monai.bundle import ConfigParser, ConfigWorkflow

from amd_workflows.bundle.locate import find_bundle, find_model
from amd_workflows.bundle.settings import check_settings, typed
from amd_workflows.errors import WorkflowError, exit_with, mistake_behind

# What a trained bundle fixes. These ids, and those they refer to, are copied into its inference config.
MODEL_IDS = ("network_def", "preprocessing")


class Config:
    """`config[id]` builds an id on first use and then keeps it. `raw` holds the ids as they are written."""

    def __init__(self, parser: ConfigParser, folder: Path) -> None:
        self.parser, self.folder = parser, folder

    @classmethod
    def load(cls, folder: Path, files: Sequence[str], overrides: Mapping[str, Any]) -> "Config":
        parser = ConfigParser()
        parser.read_config([folder / "configs" / name for name in files])
        parser.read_meta(folder / "configs" / "metadata.json")
        for name, value in overrides.items():
            try:
                parser[name] = typed(name, value)
            except (KeyError, IndexError, ValueError) as error:
                raise mistake_behind(error) or WorkflowError(f"This bundle has no setting `{name}`.") from None
        config = cls(parser, folder)
        config.settle()
        return config

    @classmethod
    def for_training(cls, bundle: str | Path, recipe: str | None = None, **overrides: Any) -> "Config":
        folder = find_bundle(bundle)
        overlays = [] if recipe in (None, "default") else [f"{recipe}.yaml"]
        if not all((folder / "configs" / name).is_file() for name in overlays):
            raise WorkflowError(
                f"The bundle {folder.name} has no recipe `{recipe}`: there is no configs/{recipe}.yaml."
            )
        return cls.load(folder, ["train.yaml", *overlays], overrides)

    @property
    def raw(self) -> dict[str, Any]:
        return self.parser.get()

    def __getitem__(self, name: str) -> Any:
        return self.parser.get_parsed_content(name)

    def require(self, name: str) -> Any:
        if self[name] is None:
            raise WorkflowError(f"Pass --{name}.")
        return self[name]

    def replacing(self, **objects: Any) -> "Config":
        """A config with nothing built yet, in which some ids are given objects."""
        plain = {name: value for name, value in self.raw.items() if name != "config"}
        parser = ConfigParser(copy.deepcopy(plain) | objects)
        parser.locator = self.parser.locator  # its table of MONAI's classes takes long to build
        parser["config"] = replaced = Config(parser, self.folder)
        return replaced

    def settle(self) -> None:
        """Give the settings their types, check them, and tell the config where it lies."""
        raw = {name: typed(name, value) for name, value in self.raw.items()}
        files = ["train.yaml"]
        raw["bundle_root"] = raw.get("bundle_root") or self.folder
        if "inference" in raw or "evaluating" in raw:
            raw, files = self._with_trained_model(raw), ["inference.yaml", "evaluate.yaml"]
        defaults: dict[str, Any] = {}
        for folder in (self.folder, raw["bundle_root"]):
            for file in [*(folder / "configs").glob("*.yaml"), *(folder / "configs" / name for name in files)]:
                defaults |= ConfigParser.load_config_file(file) if file.is_file() else {}
        check_settings(raw, defaults)
        self.parser.set(raw | {"config": self})

    def _with_trained_model(self, raw: dict[str, Any]) -> dict[str, Any]:
        """Complete the config from the trained bundle. Against an untrained bundle's files, the model's own ids win."""
        model = find_model(raw["bundle_root"])
        trained = ConfigParser.load_config_file(model / "configs" / "inference.yaml")
        own = model.resolve() == self.folder.resolve()
        fixed = {} if own else {name: trained[name] for name in referred_to(trained, MODEL_IDS) if name != "precision"}
        return trained | raw | fixed | {"bundle_root": model}


def referred_to(raw: Mapping[str, Any], roots: Sequence[str]) -> list[str]:
    """`roots` and every top-level id that they need, in the config's order."""
    found, waiting = set(), list(roots)
    while waiting:
        if (name := waiting.pop()) not in found:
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
