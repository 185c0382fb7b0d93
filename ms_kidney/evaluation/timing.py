"""How long a stage's network takes, apart from reading and resampling."""

import timeit

import numpy as np

from ms_kidney.inference.batching import usual_batch_size
from ms_kidney.inference.engines import choose_format, load_engine
from ms_kidney.model import Model


def seconds_a_patch(model: Model, name: str, device: str | None = None, repeats: int = 3) -> float:
    """The best of `repeats`, on the engine that `segment` would use."""
    patch = model.recipe.stages[name].framing.patch
    engine = load_engine(model, name, choose_format(model, device), device)
    patches = np.zeros((usual_batch_size(patch), *patch), np.float32)
    return min(timeit.repeat(lambda: list(engine(patches)), number=1, repeat=repeats)) / len(patches)
