"""What every architecture must do."""

import mindspore as ms
import numpy as np
import pytest

from ms_kidney.datasets.cache import cache_cases
from ms_kidney.datasets.layouts import find_cases
from ms_kidney.errors import KidneyError
from ms_kidney.inference import export as exporting
from ms_kidney.inference.engines import load_engine
from ms_kidney.inference.mindspore_engines import network_engine
from ms_kidney.model import Manifest, Model, WeightsFile, open_model
from ms_kidney.networks import unfolding
from ms_kidney.networks.building import build_network
from ms_kidney.networks.checkpoints import arrays_of, load_arrays, read_checkpoint, write_checkpoint
from ms_kidney.recipes.schema import Hybrid, Recipe, Training
from ms_kidney.training.losses import Loss
from ms_kidney.training.samples import plain_sample
from ms_kidney.training.step import TrainingStep
from tests.stages import ARCHITECTURES, make_stage

pytestmark = pytest.mark.usefixtures("cpu")


@pytest.fixture(params=ARCHITECTURES)
def stage(request):
    ms.set_seed(1)
    return make_stage(request.param, "raster", spacing_mm=(4, 6, 6), training=Training(batch_size=2))


def noise(stage, count=2):
    return np.random.default_rng(0).random((count, *stage.framing.patch), np.float32)


def stored(network, stage, folder):
    write_checkpoint(arrays_of(network), folder / "only.ckpt")
    weights = {"CKPT": {"only": WeightsFile.of(folder / "only.ckpt")}}
    return Model(folder, Manifest(recipe=Recipe("test", {"only": stage}), weights=weights, trained_on=("someone",)))


def test_every_parameter_gets_a_gradient(stage):
    network = build_network(stage).set_train()
    patches = ms.Tensor(noise(stage))
    assert network(patches)[0].shape == (2, 2, *stage.output_shape)
    maps = 2 + isinstance(stage.network, Hybrid)
    targets = ms.Tensor(np.random.default_rng(1).random((2, maps, *stage.output_shape), np.float32))
    weights = network.trainable_params()
    gradients = ms.grad(Loss(network, stage.training), None, weights)(patches, targets)
    assert [w.name for w, g in zip(weights, gradients, strict=True) if not np.abs(g.asnumpy()).max() > 0] == []


def test_convolving_row_by_row_gives_the_same_gradients(monkeypatch):
    stage = make_stage("published-hybrid")
    patches = ms.Tensor(noise(stage))
    usual = build_network(stage).set_train()
    monkeypatch.setattr(unfolding, "MOST_UNFOLDED_VALUES", 0)
    frugal = build_network(stage).set_train()
    load_arrays(frugal, arrays_of(usual), "usual")
    cells = [cell for _, cell in frugal.cells_and_names() if isinstance(cell, unfolding.RowByRow)]
    assert cells
    for cell in cells:
        del cell.whole
    first, second = (ms.grad(network, None, network.trainable_params())(patches) for network in (usual, frugal))
    for one, other in zip(first, second, strict=True):
        assert np.abs((one - other).asnumpy()).max() <= 0.02 * np.abs(one.asnumpy()).max() + 1e-3


def test_weights_come_back_from_any_folder(stage, tmp_path):
    network, other = build_network(stage), build_network(stage)
    for parameter in other.get_parameters():
        parameter.set_data(parameter + 1)
    write_checkpoint(arrays_of(network), path := tmp_path / "肾 (1)" / "a.ckpt")
    load_arrays(other, read_checkpoint(path), path)
    np.testing.assert_equal(arrays_of(other), arrays_of(network))


def test_weights_of_another_network_are_refused():
    with pytest.raises(KidneyError, match="another network"):
        load_arrays(build_network(make_stage("plain")), arrays_of(build_network(make_stage("lean-hybrid"))), "file")


@pytest.mark.slow
def test_it_learns_a_phantom_and_exports_what_it_learnt(stage, phantoms, tmp_path):
    recipe = Recipe("test", {"only": stage})
    (case,) = cache_cases(find_cases(phantoms)[:1], recipe, ["only"], tmp_path / "cache")["only"]
    z, y, x = case.index.tumor_centres[len(case.index.tumor_centres) // 2]
    samples = [plain_sample(case, (z, y + shift, x + shift), stage) for shift in (-2, 2)]
    patches, targets = map(np.stack, zip(*samples, strict=True))
    network = build_network(stage)
    step = TrainingStep(network, stage.training, scaled=False, ranks=1).set_train()
    is_large = patches[0].size > 10**5
    for number in range(steps := 60 if is_large else 200):
        step(ms.Tensor(patches), ms.Tensor(targets), ms.Tensor(0.1 * (1 - number / steps) ** 2, ms.float32))
    network.set_train(False)
    patches = patches / np.float32(255)
    probabilities = np.stack(list(network_engine(network, stage)(patches)))
    found, truth = probabilities[:, 0] > 0.5, targets[:, 0] > 127
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.8

    exporting.export(stored(network, stage, tmp_path), ["MINDIR", "ONNX"], tmp_path / "导出 1")
    model = open_model(tmp_path / "导出 1")
    assert model.manifest.trained_on == ("someone",)
    for file_format in ("MINDIR", "ONNX"):
        assert np.allclose(list(load_engine(model, "only", file_format)(patches)), probabilities, atol=1e-3)


def test_an_export_that_differs_fails_and_leaves_nothing(tmp_path, monkeypatch):
    def spoil(path):
        import onnx

        model = onnx.load(path)
        (bias,) = (tensor for tensor in model.graph.initializer if tensor.name.endswith("bias"))
        bias.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(bias) + np.float32(0.1), bias.name))
        onnx.save(model, path)

    monkeypatch.setattr(exporting, "streamline", spoil)
    stage = make_stage(framing="raster")
    with pytest.raises(KidneyError, match="differs from its checkpoint"):
        exporting.export(stored(build_network(stage), stage, tmp_path), ["ONNX"], tmp_path / "out")
    assert not (tmp_path / "out").exists()
