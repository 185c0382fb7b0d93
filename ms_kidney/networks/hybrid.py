"""The hybrid 2D/3D U-Net, in its published and its lean form."""

from mindspore import Tensor, nn, ops

from ms_kidney.networks.aggregation import WeightedAggregation
from ms_kidney.networks.converter import SLICES, Converter
from ms_kidney.networks.decoder import FullScaleDecoder
from ms_kidney.networks.edge_guidance import EdgeGuidance
from ms_kidney.networks.layers import ConvBlock, Head, encoder, level_sides
from ms_kidney.recipes.schema import Hybrid, Shape

_CONVERTED = 16
_MIDDLE = SLICES // 2


class HybridUNet(nn.Cell):
    def __init__(self, settings: Hybrid, patch: Shape, regions: int) -> None:
        super().__init__()
        widths, stride, slices, lean = settings.widths, settings.stride, settings.labelled_slices, settings.lean
        slice_widths = settings.slice_widths or widths
        slice_depths = (1,) * len(widths) if lean else settings.convolutions
        decoder_widths = settings.decoder_widths or (80,) * (len(widths) - 1)
        sides = level_sides(patch, stride, len(widths))

        self.converter = Converter(settings.converter_width, _CONVERTED, stride)
        self.stack_encoder = encoder(_CONVERTED, widths, settings.convolutions, 1, pooled=not lean)
        self.slice_encoder = encoder(1, slice_widths, slice_depths, stride, pooled=not lean)
        self.fusion = nn.CellList([ConvBlock(a + b, a, 1) for a, b in zip(widths, slice_widths, strict=True)])
        self.edge_guidance = EdgeGuidance(widths, sides, settings.edge_width)
        self.decoder = FullScaleDecoder(widths, decoder_widths, sides, lean)
        self.aggregation = WeightedAggregation(decoder_widths, sides, settings.aggregation_width)
        self.head = Head(settings.aggregation_width + 2 * settings.edge_width, regions, slices, stride)
        self.edge_head = Head(2 * settings.edge_width, 1, slices, stride)

    def construct(self, stack: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the regions, and of their edges."""
        from_stack = self.converter(stack)
        from_slice = stack[:, _MIDDLE : _MIDDLE + 1]
        encoded = []
        for level in range(len(self.fusion)):
            from_stack = self.stack_encoder[level](from_stack)
            from_slice = self.slice_encoder[level](from_slice)
            encoded.append(self.fusion[level](ops.cat([from_stack, from_slice], 1)))
        edges = self.edge_guidance(encoded[0], encoded[1])
        aggregated = self.aggregation(self.decoder(tuple(encoded)))
        return self.head(ops.cat([aggregated, edges], 1)), self.edge_head(edges)
