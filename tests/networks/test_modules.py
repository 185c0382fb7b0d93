import cv2
import mindspore as ms
import numpy as np
import pytest
from mindspore import nn, ops

from ms_kidney.networks.aggregation import WeightedBlock
from ms_kidney.networks.building import build_network
from ms_kidney.networks.converter import StackConvolution
from ms_kidney.networks.layers import Head
from ms_kidney.networks.rescaling import Rescale
from ms_kidney.networks.unet3d import UpConvolution
from ms_kidney.recipes.loading import load_recipe

pytestmark = pytest.mark.usefixtures("cpu")


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize(("target", "kind"), [((16, 24), "LINEAR"), ((64, 96), "LINEAR"), ((2, 3), "AREA")])
def test_upsampling_is_bilinear_and_pooling_is_the_mean(target, kind):
    x = noise(2, 3, 8, 12)
    expected = [[cv2.resize(p, target[::-1], interpolation=getattr(cv2, f"INTER_{kind}")) for p in maps] for maps in x]
    assert np.allclose(Rescale((8, 12), target)(ms.Tensor(x)).asnumpy(), expected, atol=1e-5)


@pytest.mark.parametrize("padded", [True, False])
def test_the_converter_convolves_in_three_dimensions(padded):
    x, cell = noise(2, 2, 5, 8, 6), StackConvolution(2, 3, 5, padded)
    true_3d = ops.Conv3D(3, 3, pad_mode="pad", pad=(int(padded),) * 2 + (1,) * 4)(ms.Tensor(x), cell.weight).asnumpy()
    result = cell(ms.Tensor(x.reshape(2, 10, 8, 6))).asnumpy()
    assert np.allclose(result.reshape(true_3d.shape), np.maximum(true_3d, 0), atol=1e-4)


def test_the_up_convolution_is_a_transposed_one():
    x, cell = ms.Tensor(noise(2, 3, 2, 4, 5)), UpConvolution(3)
    kernel = cell.convolution.weight.asnumpy().reshape(3, 2, 2, 2, 3).transpose(4, 0, 1, 2, 3)
    transposed = nn.Conv3dTranspose(3, 3, 2, 2, pad_mode="valid", weight_init=ms.Tensor(kernel.copy()))
    assert np.allclose(cell(x).asnumpy(), transposed(x).asnumpy(), atol=1e-5)


def test_a_weighted_block_scales_each_channel_by_a_function_of_the_means():
    x, cell = ms.Tensor(noise(2, 3, 4, 6)), WeightedBlock(3, 8, (4, 6))
    projected = cell.projection(x)
    expected = projected * cell.weighting(projected.mean((2, 3), True))
    assert np.allclose(cell(x).asnumpy(), expected.asnumpy(), atol=1e-6)


def test_a_strided_head_labels_the_pixels_under_each_feature():
    x, head = np.zeros((1, 4, 3, 5), np.float32), Head(4, 2, slices=3, stride=2)
    x[0, :, 1, 3] = 1
    changed = (head(ms.Tensor(x)) != head(ms.Tensor(0 * x))).asnumpy()
    assert changed[0, :, :, 2:4, 6:8].all()
    assert changed.sum() == 24


@pytest.mark.parametrize(("recipe", "least", "most"), [("contest", 11, 13), ("hybrid", 1, 12)])
def test_weights_have_the_promised_size(recipe, least, most):
    networks = map(build_network, load_recipe(recipe).stages.values())
    assert least <= sum(p.size for network in networks for p in network.get_parameters()) * 4e-6 <= most
