"""A model: a folder with `model.json` and each stage's weights. Loading one runs no code from it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ms_kidney.errors import KidneyError
from ms_kidney.files import write_text
from ms_kidney.recipes.schema import Recipe, Stage

FORMAT_VERSION = 1
BUNDLED = Path(__file__).parent / "weights"
DEFAULT_MODEL = "hybrid"

Format = Literal["CKPT", "MINDIR", "ONNX"]


class WeightsFile(msgspec.Struct, frozen=True, omit_defaults=True):
    """An exported graph takes float32 of `input_shape`, and gives probabilities of `output_shape`."""

    file: Annotated[str, msgspec.Meta(pattern=r"^\w+\.\w+\Z")]
    sha256: str
    input_shape: tuple[int, ...] = ()
    output_shape: tuple[int, ...] = ()

    @staticmethod
    def of(path: Path, stage: Stage | None = None, batch_size: int = 1) -> "WeightsFile":
        if stage is None:
            return WeightsFile(path.name, _digest(path.read_bytes()))
        shapes = (batch_size, *stage.framing.patch), (batch_size, len(stage.regions), *stage.output_shape)
        return WeightsFile(path.name, _digest(path.read_bytes()), *shapes)


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    weights: Annotated[dict[Format, dict[str, WeightsFile]], msgspec.Meta(min_length=1)]
    trained_on: tuple[str, ...]

    def __post_init__(self) -> None:
        if any(files.keys() != self.recipe.stages.keys() for files in self.weights.values()):
            raise ValueError("every stage needs its weights")


class _Version(msgspec.Struct):
    format_version: int


@dataclass(frozen=True)
class Model:
    folder: Path
    manifest: Manifest

    @property
    def recipe(self) -> Recipe:
        return self.manifest.recipe

    @cached_property
    def fingerprint(self) -> str:
        """Of what is stored, so that it stays the same when a later release gives the recipe more keys."""
        stored = msgspec.json.decode((self.folder / "model.json").read_text(encoding="utf-8-sig"))
        return _digest(msgspec.json.encode(stored))[:16]

    def weights_path(self, file_format: Format, stage: str) -> Path:
        """The stage's file, checked against its checksum."""
        if file_format not in self.manifest.weights:
            raise KidneyError(
                f"The model {self.folder} holds {' and '.join(self.manifest.weights)} weights, not {file_format}. "
                "Use the folder that train.py wrote, or export that one."
            )
        entry = self.manifest.weights[file_format][stage]
        path = self.folder / entry.file
        if not path.is_file() or _digest(path.read_bytes()) != entry.sha256:
            raise KidneyError(f"{path} is missing, or is not the file that model.json describes. Copy the model again.")
        return path

    def save(self) -> None:
        write_text(self.folder / "model.json", msgspec.json.format(msgspec.json.encode(self.manifest)).decode() + "\n")


class Panel:
    """Whose answer a mask is: one model's or, if `accurate`, an average over flips and over both bundled models."""

    def __init__(self, source: str | Path, accurate: bool) -> None:
        self.source, self.accurate = source, accurate
        partners = bundled_models() if accurate and source in bundled_models() else []
        self.models = [open_model(name) for name in dict.fromkeys([source, *partners])]

    @property
    def name(self) -> str:
        return " + ".join(model.recipe.name for model in self.models) + ", accurate" * self.accurate

    @property
    def fingerprint(self) -> str:
        return "+".join(model.fingerprint for model in self.models) + "+flips" * self.accurate

    @property
    def trained_on(self) -> set[str]:
        return {name for model in self.models for name in model.manifest.trained_on}


def bundled_models() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob("*/model.json"))


def open_model(source: str | Path = DEFAULT_MODEL) -> Model:
    """`source` is a bundled model's name, a model's folder, or the folder of the run that trained it."""
    folder = BUNDLED / source if source in bundled_models() else Path(source)
    path = next((path for path in (folder / "model.json", folder / "model/model.json") if path.is_file()), None)
    if path is None:
        raise KidneyError(f"{source} is no model: give a folder with a model.json, or one of {bundled_models()}.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        version = msgspec.json.decode(text, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise KidneyError(f"{path} has format {version}, which is newer than this ms-kidney. Upgrade ms-kidney.")
        return Model(path.parent, msgspec.json.decode(text, type=Manifest))
    except (msgspec.DecodeError, UnicodeError) as error:
        raise KidneyError(f"{path} is damaged ({error}). Copy the model again.") from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
