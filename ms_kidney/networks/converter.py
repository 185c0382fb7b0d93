"""The converter: 3D convolutions that turn a stack of five slices into one 2D feature map."""

import numpy as np
from mindspore import Parameter, Tensor, nn, ops
from mindspore.common.initializer import initializer

from ms_kidney.networks.layers import WEIGHT_INIT, NormRelu, convolution
from ms_kidney.networks.unfolding import frugal

SLICES = 5


class StackConvolution(nn.Cell):
    """A 3D convolution, three slices deep, with BatchNorm and ReLU, on a stack whose depth is folded into its channels.

    It runs as one 2D convolution with a banded kernel, which every device and exporter handles well. The stack keeps
    its depth if `padded`, and otherwise loses two slices.
    """

    def __init__(self, inputs: int, outputs: int, depth: int, padded: bool, stride: int = 1) -> None:
        super().__init__()
        side = 2 + stride
        kept = depth if padded else depth - 2
        self.weight = Parameter(initializer(WEIGHT_INIT, (outputs, inputs, 3, side, side)), name="weight")
        bands = np.stack([np.eye(kept, depth, tap - padded, dtype=np.float32) for tap in range(3)])
        self.bands = Tensor(bands.reshape(3, kept * depth))
        self.sizes = (outputs, inputs, side * side, kept, depth)
        self.kernel_shape = (outputs * kept, inputs * depth, side, side)
        self.product = ops.MatMul()
        self.convolve = frugal(
            ops.Conv2D(outputs * kept, (side, side), pad_mode="pad", pad=(1, 1, 1, 1), stride=(stride, stride))
        )
        self.norm = NormRelu(outputs * kept)

    def construct(self, x: Tensor) -> Tensor:
        outputs, inputs, area, _, _ = self.sizes
        taps = self.weight.reshape(outputs * inputs, 3, area).transpose(0, 2, 1).reshape(outputs * inputs * area, 3)
        kernel = self.product(taps, self.bands.astype(taps.dtype)).reshape(self.sizes).transpose(0, 3, 1, 4, 2)
        return self.norm(self.convolve(x, kernel.reshape(self.kernel_shape)))


class Converter(nn.Cell):
    """A 3D convolution, then a 5 x 5 x 5 path beside a path of two 3 x 3 x 3, added.

    A kernel as deep as its stack is a 2D kernel over the folded channels, so each path ends in a 2D convolution.
    """

    def __init__(self, width: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.opening = StackConvolution(1, width, SLICES, padded=True, stride=stride)
        self.wide_path = convolution(width * SLICES, outputs, 5)
        self.narrow_path = nn.SequentialCell(
            StackConvolution(width, width, SLICES, padded=False), convolution(width * (SLICES - 2), outputs, 3)
        )
        self.norm = NormRelu(outputs)

    def construct(self, stack: Tensor) -> Tensor:
        x = self.opening(stack)
        return self.norm(self.wide_path(x) + self.narrow_path(x))
