"""Training every stage of a plan, and writing the model."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mindspore as ms
from filelock import FileLock, Timeout

from ms_kidney.datasets.cache import CachedCase, cache_cases
from ms_kidney.errors import KidneyError
from ms_kidney.model import Manifest, Model, WeightsFile
from ms_kidney.networks.checkpoints import Arrays, read_checkpoint, write_checkpoint
from ms_kidney.training.loop import Setting, StageTrainer
from ms_kidney.training.plan import Plan, claim_folder

log = logging.getLogger(__name__)


def train(plan: Plan, setting: Setting, cache: Path, overwrite: bool = False) -> None:
    """Leaves the model in `setting.folder`/model."""
    with _claimed(plan, setting, overwrite):
        # All data is checked before any stage spends hours.
        cached: dict[str, list[CachedCase]] = {}
        for organ, split in plan.splits.items():
            if stages := plan.stages_to_train(organ):
                cached |= cache_cases([*split.training, *split.validation], plan.recipe, stages, cache)
        weights = {}
        for name, stage in plan.recipe.stages.items():
            start = _start(plan, name)
            if start is not None and not plan.trains(name):
                weights[name] = start
                continue
            count = len(plan.splits[stage.organ].training)
            training, validation = cached[name][:count], cached[name][count:]
            weights[name] = StageTrainer(plan.recipe, name, setting, start).train(training, validation)
            ms.ms_memory_recycle()  # Compiled graphs hold gigabytes of working memory, which the next stage needs.
        if setting.cluster.leads:
            _write_model(plan, weights, setting.folder / "model")


@contextmanager
def _claimed(plan: Plan, setting: Setting, overwrite: bool) -> Iterator[None]:
    cluster = setting.cluster
    lock = FileLock(setting.folder / ".lock")
    refusal = None
    if cluster.leads:
        try:
            setting.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
            claim_folder(setting.folder, plan, {"ranks": cluster.size, "float16": setting.half}, overwrite)
        except Timeout:
            refusal = KidneyError(f"Another process is training in {setting.folder}. Choose another --output_path.")
        except KidneyError as error:
            refusal = error
    try:
        if cluster.total([refusal is not None])[0] or refusal:
            raise refusal or KidneyError(f"Rank 0 cannot use {setting.folder}; its log says why.")
        yield
    finally:
        lock.release()


def _start(plan: Plan, name: str) -> Arrays | None:
    if name not in plan.starts:
        return None
    model, stage = plan.starts[name]
    return read_checkpoint(model.weights_path("CKPT", stage))


def _write_model(plan: Plan, weights: dict[str, Arrays], folder: Path) -> None:
    files = {}
    for name, arrays in weights.items():
        write_checkpoint(arrays, folder / f"{name}.ckpt")
        files[name] = WeightsFile.of(folder / f"{name}.ckpt")
    Model(folder, Manifest(recipe=plan.recipe, weights={"CKPT": files}, trained_on=plan.trained_on)).save()
    log.info("The model is in %s", folder)
