"""The 3D U-Net, padded for thin patches and cubes, and unpadded for the kidney and liver stages."""

from mindspore import Tensor, nn, ops

from ms_kidney.networks.layers import BACKGROUND_LOGIT, WEIGHT_INIT, NormRelu, convolution
from ms_kidney.recipes.schema import UNet3d

_POOLINGS = 3


class ConvBlock3d(nn.Cell):
    def __init__(self, inputs: int, outputs: int, padded: bool) -> None:
        super().__init__()
        self.convolution = nn.Conv3d(
            inputs, outputs, 3, pad_mode="pad", padding=(int(padded),) * 6, weight_init=WEIGHT_INIT
        )
        self.norm = NormRelu(outputs)

    def construct(self, x: Tensor) -> Tensor:
        x = self.convolution(x)
        return self.norm(_flat(x)).reshape(x.shape)


class UpConvolution(nn.Cell):
    """A 2 x 2 x 2 transposed convolution, as a pointwise one whose channels fill each voxel's eight corners.

    Conv3dTranspose runs only in float16 on Ascend, and CANN restricts it on the 310.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = convolution(width, width * 8, 1)

    def construct(self, x: Tensor) -> Tensor:
        batch, channels, depth, height, width = x.shape
        maps = batch * channels
        x = self._woven(self.convolution(_flat(x)), maps * 4, depth * height * width, 1)
        x = self._woven(x, maps * 2, depth * height, width * 2)
        x = self._woven(x, maps, depth, height * width * 4)
        return x.reshape(batch, channels, depth * 2, height * 2, width * 2)

    def _woven(self, x: Tensor, pairs: int, runs: int, length: int) -> Tensor:
        """Interleaves pairs of maps, a run at a time. On a CPU, Transpose keeps an index twice the tensor's size."""
        x = x.reshape(pairs, 2 * runs, length)
        return ops.cat([x[:, :runs], x[:, runs:]], 2)  # Split does not export to ONNX.


class UNet(nn.Cell):
    def __init__(self, settings: UNet3d, regions: int) -> None:
        super().__init__()
        widths = [settings.width * 2**level for level in range(_POOLINGS + 1)]

        def block(inputs: int, middle: int, outputs: int) -> nn.Cell:
            padded = settings.padded
            return nn.SequentialCell(ConvBlock3d(inputs, middle, padded), ConvBlock3d(middle, outputs, padded))

        self.encoder = nn.CellList([block(width if at else 1, width, 2 * width) for at, width in enumerate(widths)])
        self.pool = ops.MaxPool3D(2, 2)
        self.upsampling = nn.CellList([UpConvolution(4 * width) for width in widths[:-1]])
        self.decoder = nn.CellList([block(6 * width, 2 * width, 2 * width) for width in widths[:-1]])
        self.head = convolution(2 * widths[0], regions, 1, bias=BACKGROUND_LOGIT)
        self.regions = regions

    def construct(self, patch: Tensor) -> tuple[Tensor]:
        x = self.encoder[0](patch.reshape(patch.shape[:1] + (1,) + patch.shape[1:]))  # noqa: RUF005 (graph mode)
        skips = []
        for level in range(1, _POOLINGS + 1):
            skips.append(x)
            x = self.encoder[level](self.pool(x))
        for level in range(_POOLINGS - 1, -1, -1):
            x = self.upsampling[level](x)
            x = self.decoder[level](ops.cat([_middle(skips[level], x.shape), x], 1))
        batch, _, depth, height, width = x.shape
        return (self.head(_flat(x)).reshape(batch, self.regions, depth, height, width),)


def _flat(x: Tensor) -> Tensor:
    batch, channels, depth, height, width = x.shape
    return x.reshape(batch, channels, depth * height, width)


def _middle(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    if x.shape[2:] == shape[2:]:
        return x
    lost = (x.shape[2] - shape[2]) // 2
    return x[:, :, lost : lost + shape[2], lost : lost + shape[3], lost : lost + shape[4]]
