"""Layers that several networks use."""

from collections.abc import Sequence

from mindspore import Tensor, nn, ops
from mindspore.common.initializer import HeUniform

from ms_kidney.networks.unfolding import frugal

# The same scale as PyTorch's default, on which the learning rates were chosen.
WEIGHT_INIT = HeUniform(negative_slope=5**0.5)
# Most pixels are background; starting there saves the first few hundred steps.
BACKGROUND_LOGIT = -3.0

Sides = tuple[int, int]


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, bias: float | None = None) -> nn.Cell:
    layer = nn.Conv2d(
        inputs,
        outputs,
        kernel,
        stride,
        pad_mode="pad",
        padding=((kernel - 1) // 2,) * 4,  # One number does not export to ONNX.
        has_bias=bias is not None,
        weight_init=WEIGHT_INIT,
        bias_init=bias,
    )
    layer.conv2d = frugal(layer.conv2d)
    return layer


class NormRelu(nn.Cell):
    """BatchNorm and ReLU, in the precision of its input whatever that of the BatchNorm."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.batch = nn.BatchNorm2d(width)

    def construct(self, x: Tensor) -> Tensor:
        return ops.relu(self.batch(x).astype(x.dtype))


class ConvBlock(nn.Cell):
    """Convolution, BatchNorm and ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.convolution = convolution(inputs, outputs, kernel, stride)
        self.norm = NormRelu(outputs)

    def construct(self, x: Tensor) -> Tensor:
        return self.norm(self.convolution(x))


def encoder(inputs: int, widths: Sequence[int], depths: Sequence[int], stride: int, pooled: bool) -> nn.CellList:
    """Levels of `depths` convolutions, each at half the resolution of the one before: pooled, or else strided."""
    levels: list[nn.Cell] = []
    for width, depth in zip(widths, depths, strict=True):
        if not levels:
            opening = [ConvBlock(inputs, width, 2 + stride, stride)]
        elif pooled:
            opening = [nn.MaxPool2d(2, 2), ConvBlock(inputs, width)]
        else:
            opening = [ConvBlock(inputs, width, stride=2)]
        levels.append(nn.SequentialCell(opening + [ConvBlock(width, width) for _ in range(depth - 1)]))
        inputs = width
    return nn.CellList(levels)


class Head(nn.Cell):
    """Logits of shape (batch, maps, slices, height, width). Each feature labels slices x stride x stride voxels."""

    def __init__(self, inputs: int, maps: int, slices: int, stride: int) -> None:
        super().__init__()
        self.convolution = convolution(inputs, maps * slices * stride**2, 1, bias=BACKGROUND_LOGIT)
        self.maps = maps
        self.slices = slices
        self.stride = stride

    def construct(self, x: Tensor) -> Tensor:
        batch, _, height, width = x.shape
        logits = self.convolution(x)
        if self.stride > 1:
            planes = batch * self.maps * self.slices
            # Columns, then rows: engines move one axis several times as fast as two.
            logits = logits.reshape(planes * self.stride, self.stride, height * width).transpose(0, 2, 1)
            logits = logits.reshape(planes, self.stride, height, width * self.stride).transpose(0, 2, 1, 3)
        return logits.reshape(batch, self.maps, self.slices, height * self.stride, width * self.stride)


def level_sides(patch: Sequence[int], stride: int, levels: int) -> list[Sides]:
    return [(patch[1] // stride >> level, patch[2] // stride >> level) for level in range(levels)]
