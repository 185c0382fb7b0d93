"""Rewriting an exported graph with ONNX's own operators, where MindSpore had to spell them out as matrix products.

Engines then keep their blocked memory layouts from end to end, and the file loses the matrices.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from ms_kidney.networks.rescaling import rescaling_matrix

Chain = list[NodeProto]


def streamline(path: Path) -> None:
    model = onnx.load(path)
    graph = _Graph(model.graph)
    graph.rewrite(["Transpose", "Reshape", "Gemm", "Reshape"] * 2, graph.rescaling)
    graph.rewrite(["Reshape", "Gemm", "Reshape", "Gemm", "Reshape"], graph.global_mean)
    graph.rewrite(["Reshape", "Mul", "Reshape"], graph.channel_weighting)
    graph.store(model.graph)
    onnx.checker.check_model(model)
    onnx.save(model, path)


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes = [node for node in graph.node if node.op_type != "Constant"]
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        for node in graph.node:
            if node.op_type == "Constant":
                self.constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)

    def rewrite(self, kinds: Sequence[str], replacement: Callable[[Chain], Chain | None]) -> None:
        """Puts nodes in the place of each chain's last. The rest of the chain is then unused, and is not stored."""
        replaced = {chain[-1].output[0]: replacement(chain) for chain in self._chains(kinds)}
        self.nodes = [new for node in self.nodes for new in replaced.get(node.output[0]) or [node]]

    def rescaling(self, chain: Chain) -> Chain | None:
        matrices = [self.constants.get(node.input[1], np.ones((1, 1))) for node in (chain[2], chain[6])]
        factors = [matrix.shape[1] / matrix.shape[0] for matrix in matrices]
        if 1 in factors or not all(np.array_equal(matrix, rescaling_matrix(*matrix.shape)) for matrix in matrices):
            return None
        source, target = chain[0].input[0], chain[-1].output[0]
        if factors[0] < 1:
            window = [round(1 / factor) for factor in factors]
            return [helper.make_node("AveragePool", [source], [target], kernel_shape=window, strides=window)]
        return [self._resize(source, target, factors, mode="linear")]

    def global_mean(self, chain: Chain) -> Chain | None:
        columns = [self.constants.get(node.input[1], np.zeros((1, 1))) for node in (chain[1], chain[3])]
        if not all(column.shape[1] == 1 and np.allclose(column, 1 / len(column)) for column in columns):
            return None
        return [helper.make_node("GlobalAveragePool", chain[0].input[:1], chain[-1].output)]

    def channel_weighting(self, chain: Chain) -> Chain | None:
        weights = next((node for node in self.nodes if node.output[0] == chain[1].input[1]), None)
        if weights is None or weights.op_type != "Reshape":
            return None
        # ONNX Runtime leaves its blocked layout for a product that broadcasts, so the weights are spread out first.
        spread, sides = f"{chain[-1].output[0]}_weights", self.constants[chain[-1].input[1]][2:].tolist()
        repeating = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return [
            self._resize(weights.input[0], spread, sides, **repeating),
            helper.make_node("Mul", [chain[0].input[0], spread], chain[-1].output),
        ]

    def store(self, graph: onnx.GraphProto) -> None:
        needed, kept = {output.name for output in graph.output}, []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        inputs = [value for value in graph.input if value.name not in self.constants]
        constants = [numpy_helper.from_array(array, name) for name, array in self.constants.items() if name in needed]
        graph.CopyFrom(helper.make_graph(kept[::-1], "ms-kidney", inputs, graph.output, constants))

    def _resize(self, source: str, target: str, factors: Sequence[float], **attributes: Any) -> NodeProto:
        self.constants["no_region"] = np.zeros(0, np.float32)
        self.constants[f"{target}_scales"] = np.array([1, 1, *factors], np.float32)
        return helper.make_node("Resize", [source, "no_region", f"{target}_scales"], [target], **attributes)

    def _chains(self, kinds: Sequence[str]) -> Iterator[Chain]:
        """Runs of nodes of these kinds, each feeding the next one's first input."""
        makers = {node.output[0]: node for node in self.nodes}
        for last in self.nodes:
            chain = [last]
            while len(chain) < len(kinds) and chain[0].input[0] in makers:
                chain.insert(0, makers[chain[0].input[0]])
            if [node.op_type for node in chain] == list(kinds):
                yield chain
