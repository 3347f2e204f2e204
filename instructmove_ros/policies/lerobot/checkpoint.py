"""The folders that `lerobot-train` writes, and the export that one was trained on."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from instructmove_ros.data.manifest import MANIFEST_PATH, Manifest, Range
from instructmove_ros.data.ranges import NARROWEST, narrowest_action, widened
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.utils.files import read_bounded
from instructmove_ros.utils.schema import MAX_JSON_BYTES, json_object

PREFIX = "lerobot:"

_CONFIG, _TRAINING = "config.json", "train_config.json"
_STATE = "observation.state"
_MODELS = ("pretrained_model_ema", "pretrained_model")  # lerobot too scores the averaged weights.
_HUB_ID = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>.+))?")
_HUB_FILES = ["*.json", "*.safetensors", "*.jinja", "*.txt", "*.model"]  # No pickles.


def require_lerobot() -> None:
    if not all(map(find_spec, ("lerobot", "huggingface_hub", "safetensors"))):
        raise InstructMoveError(
            "lerobot is not installed here; under Python 3.12, run pip install -e '.[lerobot]', "
            "or run instructmove serve where it is, and name that server"
        )


def checkpoints_in(folder: Path) -> dict[int, Path]:
    """The checkpoints of a training folder or of its `checkpoints`, by step and in order."""
    parent = folder / "checkpoints" if (folder / "checkpoints").is_dir() else folder
    if (folder / _CONFIG).exists() or not parent.is_dir():
        return {}
    steps = (each for each in parent.iterdir() if each.name.isdecimal() and _model_in(each))
    return dict(sorted((int(each.name), each) for each in steps))


def training_manifest(root: Path | None, repo: str, given: Path | None) -> Manifest:
    """The manifest of the dataset that `lerobot-train` was given, or `given` if it has none."""
    own = (root.expanduser() if root else _cached_dataset(repo)) / MANIFEST_PATH
    remote = () if root or given or own.is_file() else _hub_manifest(repo, None)
    paths = [*filter(Path.is_file, [own]), *remote, *filter(None, [given])]
    if not paths:
        raise InstructMoveError(f"there is no {own}; train on an export, or give --env.manifest")
    first, last = Manifest.read(paths[0]), Manifest.read(paths[-1])
    if both := last.disagreement(first):
        raise InstructMoveError(
            f"the manifest {given} has {both[0]}, and the dataset's own {both[1]}; leave it out"
        )
    return first


@dataclass(frozen=True)
class Checkpoint:
    """The folder that holds a lerobot policy's weights."""

    folder: Path

    @classmethod
    def find(cls, text: str) -> Self:
        """Finds one by its folder or Hub id. Of a training folder's checkpoints, it is the last."""
        path = Path(text).expanduser()
        hub = _HUB_ID.fullmatch(text)
        # A slip in a path is not sent to the Hub.
        if hub and not Path(path.parts[0]).exists():
            path = _download(hub["repo"], hub["revision"])
        if not path.is_dir():
            raise InstructMoveError(f"{text} is not a folder; name a checkpoint's, or a Hub id")
        steps = checkpoints_in(path)
        folder = _model_in(steps[max(steps)] if steps else path)
        if folder is None:
            raise InstructMoveError(
                f"{text} holds no checkpoint; name the --output_dir of lerobot-train, "
                "or a pretrained_model folder"
            )
        if not any(folder.glob("model*.safetensors")):
            adapter = (folder / "adapter_config.json").exists()
            remedy = "merge its adapter into the model" if adapter else "pickles are never loaded"
            raise InstructMoveError(f"{folder} has no model.safetensors; {remedy}")
        return cls(folder.resolve())

    @property
    def files(self) -> list[Path]:
        """The files that decide what the policy does."""
        others = (_TRAINING, Path(MANIFEST_PATH).name)
        patterns = ("*.json", "*.safetensors", "*tokenizer*/*", "*processor*/*")
        found = (file for pattern in patterns for file in self.folder.glob(pattern))
        return [file for file in found if file.is_file() and file.name not in others]

    def manifest(self, given: Path | None) -> Manifest:
        """The manifest of the export that trained it, or `given` if that is no longer found."""
        require_lerobot()
        wrong = ""
        for path in self._exports(given):
            manifest = Manifest.read(path)
            if not (difference := self._difference(manifest)):
                return manifest
            if not wrong or path == given:
                wrong = f"{path} is not the export that trained {self.folder}: {difference}"
        missing = f"the export that trained {self.folder} is not where {_TRAINING} says"
        raise InstructMoveError(
            f"{wrong or missing}; name the right one as the manifest, "
            f"or copy its {MANIFEST_PATH} beside the weights"
        )

    def _exports(self, given: Path | None) -> Iterator[Path]:
        """Where the manifest may be. lerobot stores a path as typed, relative to any folder."""
        dataset = self._document(_TRAINING).get("dataset")
        dataset = dataset if isinstance(dataset, dict) else {}
        root, repo = (str(dataset.get(key) or "") for key in ("root", "repo_id"))
        if root:
            roots = [start / Path(root).expanduser() for start in (*self.folder.parents, Path())]
        else:
            roots = [_cached_dataset(repo)]
        beside = self.folder / Path(MANIFEST_PATH).name
        yield from filter(Path.is_file, (beside, *(each / MANIFEST_PATH for each in roots)))
        if given:
            yield given
        elif not root and _HUB_ID.fullmatch(repo):
            yield from _hub_manifest(repo, dataset.get("revision"))

    def _difference(self, manifest: Manifest) -> str:
        """What shows that it was trained on other data, as when a folder was exported anew."""
        with suppress(AttributeError, TypeError, IndexError):  # Loading names the damage.
            return self._other_size(manifest) or self._other_range(manifest)
        return ""

    def _other_size(self, manifest: Manifest) -> str:
        """Any mismatch of image size. A fine-tuned policy may keep its base's, so is exempt."""
        if manifest.image_size is None or self._document(_CONFIG).get("pretrained_path"):
            return ""
        features = self._document(_CONFIG).get("input_features") or {}
        for key in manifest.camera_keys.values():
            size = features.get(f"observation.images.{key}", {}).get("shape", [])[:0:-1]
            if size and tuple(size) != manifest.image_size:
                sizes = *manifest.image_size, *size
                return "its images are {}x{}, and the checkpoint's {}x{}".format(*sizes)
        return ""

    def _other_range(self, manifest: Manifest) -> str:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        for file in self.folder.glob("policy_preprocessor*.safetensors"):
            with suppress(SafetensorError, KeyError, TypeError):  # Loading names any real fault.
                statistics = load_file(file)
                found = _range_difference(manifest.state, statistics, _STATE, NARROWEST)
                # lerobot may have learnt joints as offsets, whose statistics are its own.
                if not found and manifest.action_space != "joints":
                    least = narrowest_action(manifest)
                    found = _range_difference(manifest.action, statistics, "action", least)
                if found:
                    return found
        return ""

    def _document(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return (json_object(read_bounded(path, MAX_JSON_BYTES)) if path.exists() else None) or {}


def _range_difference(
    span: Range | None, statistics: dict[str, Array], key: str, narrowest: Array | float
) -> str:
    if span is None:
        return ""
    ours, values = np.array([span.low, span.high]), f"{key.rpartition('.')[2]}s"
    theirs = np.array([statistics[f"{key}.{end}"] for end in ("min", "max")])
    if theirs.shape != ours.shape:
        return f"its {values} have {ours.shape[-1]} values, not {theirs.shape[-1]}"
    # An export widens a narrow range, and lerobot may have worked it out anew.
    wide = widened(ours[0], ours[1], narrowest)
    same = [np.isclose(each, theirs, atol=1e-4) for each in (ours, wide)]
    if (agrees := np.any(same, axis=0)).all():
        return ""
    end, column = np.argwhere(~agrees)[0]
    return (
        f"value {column + 1} of its {values} reaches {ours[end, column]:.4g}, "
        f"and the checkpoint's {theirs[end, column]:.4g}"
    )


def _cached_dataset(repo: str) -> Path:
    home = Path(os.environ.get("HF_HOME", "~/.cache/huggingface"), "lerobot")
    return Path(os.environ.get("HF_LEROBOT_HOME", home), repo).expanduser()


def _model_in(folder: Path) -> Path | None:
    choices = (folder, *(folder / name for name in _MODELS))
    return next((each for each in choices if (each / _CONFIG).is_file()), None)


def _download(repo: str, revision: str | None) -> Path:
    require_lerobot()
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            repo, revision=revision, allow_patterns=_HUB_FILES, ignore_patterns="checkpoints/*"
        )
        return Path(folder)
    except Exception as error:  # The Hub's errors and its HTTP library's have no common base.
        raise InstructMoveError(
            f"{repo} is no folder here, and the Hub did not give it ({type(error).__name__}); "
            "check the name, and for a private model run: hf auth login"
        ) from None


def _hub_manifest(repo: str, revision: str | None) -> Iterator[Path]:
    from huggingface_hub import hf_hub_download

    with suppress(Exception):  # The caller says that the export was not found.
        yield Path(hf_hub_download(repo, MANIFEST_PATH, repo_type="dataset", revision=revision))
