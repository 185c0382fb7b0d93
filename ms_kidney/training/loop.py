"""Training one stage, from wherever its checkpoint left off."""

import logging
import time
import zlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import Tensor
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from ms_kidney.datasets.cache import CachedCase
from ms_kidney.errors import KidneyError
from ms_kidney.inference.mindspore_engines import network_engine
from ms_kidney.networks.building import build_network
from ms_kidney.networks.checkpoints import Arrays, arrays_of, load_arrays, read_checkpoint, write_checkpoint
from ms_kidney.recipes.schema import Recipe
from ms_kidney.training.cluster import Cluster
from ms_kidney.training.curves import Curves
from ms_kidney.training.pipeline import batches
from ms_kidney.training.samples import Sampler
from ms_kidney.training.schedule import learning_rate, step_count
from ms_kidney.training.step import TrainingStep
from ms_kidney.training.stopping import stop_requests
from ms_kidney.training.validation import validate

log = logging.getLogger(__name__)

_MOST_SKIPPED_IN_A_ROW = 40  # Loss scaling alone explains about 20.
_STEPS_A_POINT = 20  # Of the loss curve. Only there does the host wait for an accelerator.
_STEP_KEY = "steps_done"
_HEADS = ("head.", "edge_head.")


@dataclass(frozen=True)
class Setting:
    """Where and how a run is carried out, as opposed to what it trains."""

    folder: Path
    device: str
    cluster: Cluster
    half: bool
    workers: int
    checkpoint_seconds: float


class StageTrainer:
    def __init__(self, recipe: Recipe, name: str, setting: Setting, start: Arrays | None) -> None:
        self.name, self.stage, self.setting = name, recipe.stages[name], setting
        self.guided = recipe.is_guided(name)
        self.seed = [recipe.seed, zlib.crc32(name.encode())]
        ms.set_seed(int(np.random.default_rng(self.seed).integers(1, 2**31)))  # The same first weights on every rank.
        self.network = build_network(self.stage, setting.half)
        if start is not None:
            fresh = arrays_of(self.network)
            # A head is new where its outputs are, as when cysts get a class of their own.
            heads = {
                key: fresh[key]
                for key in fresh.keys() & start.keys()
                if key.startswith(_HEADS) and fresh[key].shape != start[key].shape
            }
            load_arrays(self.network, start | heads, f"The starting model's {name}")
        self.step = TrainingStep(self.network, self.stage.training, setting.half, setting.cluster.size)
        self.engine = network_engine(self.network, self.stage)
        self.checkpoint = setting.folder / "checkpoints" / f"{name}.ckpt"
        self.done = 0
        self.next_save = time.monotonic() + setting.checkpoint_seconds
        if self.checkpoint.exists():
            state = read_checkpoint(self.checkpoint)
            self.done = int(state.pop(_STEP_KEY))
            load_arrays(self.step, state, self.checkpoint)

    def train(self, training: Sequence[CachedCase], validation: Sequence[CachedCase]) -> Arrays:
        """The network's weights at the end. Raises KeyboardInterrupt, after saving, if it is told to stop."""
        cluster = self.setting.cluster
        resumed = cluster.total([self.done > 0])[0]
        if 0 < resumed < cluster.size:
            raise KidneyError(f"Only some ranks see {self.checkpoint}. Put --output_path on storage that all share.")
        sampler = Sampler(training, self.stage, self.guided)
        steps = step_count(self.stage.training, sampler.epoch_size, cluster.size)
        if self.done < steps:
            log.info("%s: %s", self.name, f"resuming at step {self.done} of {steps}" if self.done else f"{steps} steps")
            self.curves = Curves(self.setting.folder, self.name, self.done, cluster.leads)
            with closing(self.curves):
                self._run(sampler, validation, steps)
        return arrays_of(self.network)

    def _run(self, sampler: Sampler, validation: Sequence[CachedCase], steps: int) -> None:
        settings, cluster = self.stage.training, self.setting.cluster
        validations = {steps * (at + 1) // settings.validations for at in range(settings.validations) if validation}
        supply = batches(sampler, [*self.seed, cluster.rank], range(self.done, steps), self.setting.workers)
        bar = tqdm(
            desc=self.name, total=steps, initial=self.done, disable=not cluster.leads, mininterval=2, smoothing=0.05
        )
        losses: list[Tensor] = []
        self.step.set_train()
        with bar, logging_redirect_tqdm(), stop_requests() as stop:
            for patches, targets in supply:
                rate = learning_rate(settings, self.done, steps)
                losses.append(self.step(patches, targets, Tensor(rate, ms.float32)))
                self.done += 1
                bar.update()
                if stop.is_set():
                    self._save()  # At once: the signal may have ended the data workers, or other ranks.
                is_point = self.done % _STEPS_A_POINT == 0 or self.done == steps or self.done in validations
                if not (is_point or self.setting.device == "CPU" or (stop.is_set() and cluster.size == 1)):
                    continue
                skipped = self._skipped_in_a_row()
                if is_point:
                    bar.set_postfix(self._record(losses, rate), refresh=False)
                    losses = []
                if self.done in validations:
                    self._validate(validation)
                if self.done == steps or (not skipped and time.monotonic() > self.next_save):
                    self._save()
                if cluster.total([stop.is_set()])[0]:
                    self._save()
                    log.info("Saved %s at step %d. The same command goes on from there.", self.name, self.done)
                    cluster.total([0])  # msrun kills every rank once one has ended, so none ends before the save.
                    raise KeyboardInterrupt

    def _skipped_in_a_row(self) -> int:
        skipped = int(self.step.skipped_in_a_row.asnumpy())
        if skipped >= _MOST_SKIPPED_IN_A_ROW:
            raise self._diverged()
        return skipped

    def _diverged(self) -> KidneyError:
        return KidneyError(
            f"{self.name} has stopped at step {self.done}: its numbers are no longer finite. The last good checkpoint "
            "stands. Start again with a lower learning_rate, or with --precision float32."
        )

    def _record(self, losses: list[Tensor], rate: float) -> dict[str, float]:
        values = np.array([loss.asnumpy() for loss in losses])
        finite = values[np.isfinite(values)]
        loss = {"loss": float(finite.mean())} if len(finite) else {}
        self.curves.add(self.done, {**loss, "learning_rate": rate, "loss_scale": float(self.step.scale.asnumpy())})
        return loss

    def _validate(self, cases: Sequence[CachedCase]) -> None:
        self.network.set_train(False)
        scores = validate(self.engine, cases, self.stage, self.setting.cluster)
        self.network.set_train()
        self.curves.add(self.done, {f"{region}_dice": dice for region, dice in scores.items()})
        told = ", ".join(f"{region} {dice:.3f}" for region, dice in scores.items())
        log.info("%s, step %d: Dice on the patches of %d validation cases: %s", self.name, self.done, len(cases), told)

    def _save(self) -> None:
        state = arrays_of(self.step)
        if not all(np.isfinite(array).all() for array in state.values()):
            raise self._diverged()
        if self.setting.cluster.leads:
            self.curves.save()
            write_checkpoint(state | {_STEP_KEY: np.array(self.done)}, self.checkpoint)
        self.next_save = time.monotonic() + self.setting.checkpoint_seconds
