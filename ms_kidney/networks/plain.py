"""The plain 2.5D U-Net: neighbouring slices are its channels."""

from itertools import pairwise

from mindspore import Tensor, nn

from ms_kidney.networks.layers import ConvBlock, Head, convolution, encoder, level_sides
from ms_kidney.networks.rescaling import Rescale
from ms_kidney.recipes.schema import Plain, Shape


class PlainUNet(nn.Cell):
    def __init__(self, settings: Plain, patch: Shape, regions: int) -> None:
        super().__init__()
        widths = settings.widths
        sides = level_sides(patch, settings.stride, len(widths))
        self.encoder = encoder(patch[0], widths, settings.convolutions, settings.stride, pooled=False)
        self.narrowing = nn.CellList([convolution(coarse, fine, 1) for fine, coarse in pairwise(widths)])
        self.upsampling = nn.CellList([Rescale(coarse, fine) for fine, coarse in pairwise(sides)])
        self.decoder = nn.CellList([ConvBlock(width, width) for width in widths[:-1]])
        self.head = Head(widths[0], regions, settings.labelled_slices, settings.stride)

    def construct(self, x: Tensor) -> tuple[Tensor]:
        skips = []
        for block in self.encoder:
            x = block(x)
            skips.append(x)
        for level in range(len(skips) - 2, -1, -1):
            x = self.decoder[level](self.upsampling[level](self.narrowing[level](x)) + skips[level])
        return (self.head(x),)
