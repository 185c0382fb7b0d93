"""Convolving large maps on a CPU without running out of memory.

For each convolution and its gradients, MindSpore keeps a copy of one sample's input for every tap of the kernel: over
20 GB for `contest`. A 3D convolution unfolds only one plane at a time, so here each row becomes a plane.
"""

from collections.abc import Callable

import mindspore as ms
from mindspore import Tensor, nn, ops

MOST_UNFOLDED_VALUES = 2**24


def frugal(convolve: ops.Conv2D) -> Callable[[Tensor, Tensor], Tensor]:
    """`convolve`, or what gives its results in less memory."""
    unfolds_much = convolve.kernel_size[0] > 1 and set(convolve.stride) == {1}
    return RowByRow(convolve) if unfolds_much and ms.get_context("device_target") == "CPU" else convolve


class RowByRow(nn.Cell):
    """Only in training, so that exported graphs keep their 2D convolutions."""

    def __init__(self, convolve: ops.Conv2D) -> None:
        super().__init__()
        side = convolve.kernel_size[0]
        reach = side // 2
        self.whole = convolve
        self.by_rows = ops.Conv3D(
            convolve.out_channel, (side, 1, side), pad_mode="pad", pad=(reach, reach, 0, 0, reach, reach)
        )
        self.most_values = MOST_UNFOLDED_VALUES

    def construct(self, x: Tensor, kernel: Tensor) -> Tensor:
        batch, inputs, height, width = x.shape
        outputs, _, side, _ = kernel.shape
        if not self.training or inputs * side * side * height * width <= self.most_values:
            return self.whole(x, kernel)
        rows = self.by_rows(x.reshape(batch, inputs, height, 1, width), kernel.reshape(outputs, inputs, side, 1, side))
        return rows.reshape(batch, outputs, height, width)
