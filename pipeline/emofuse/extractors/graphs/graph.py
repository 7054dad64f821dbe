"""Writing an ONNX graph: first in float32, to see what its linear layers are given, and then in int8."""

import runpy
from collections.abc import Callable
from importlib import metadata
from typing import Any

import numpy as np
import onnxruntime

from emofuse.extractors.quantisation import quantise_weights
from emofuse.hardware import onnx_session

INPUT = "input"
CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators
OPSETS, IR_VERSION = {"": 20, CONTRIB: 1}, 10
# ONNX's schema by itself. Importing the package takes half a second, which every stage and prediction would pay.
SCHEMA = runpy.run_path(str(metadata.distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")))
Tensor, Attribute = SCHEMA["TensorProto"], SCHEMA["AttributeProto"]
ELEMENT_TYPES = {"float32": Tensor.FLOAT, "uint8": Tensor.UINT8, "int8": Tensor.INT8, "int64": Tensor.INT64}
ELSEWHERE = {"data_location": Tensor.EXTERNAL, "external_data": [{"key": "location", "value": "memory"}]}
Encode = Callable[[np.ndarray], np.ndarray]


class Graph:
    """A float32 graph. Its values are names. A state is (tokens, width), and nothing is padded.

    It holds one sequence, or several of one length if `batch_shape` is set to their (sequences, length, width).
    """

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}
        self.linear_inputs: list[str] = []
        self.batch_shape = ""

    def op(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Add an operator. An input that is not a name becomes a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        settings = [_attribute(name, value) for name, value in attributes.items()]
        self.nodes.append(
            {"op_type": kind, "domain": domain, "input": names, "output": [output], "attribute": settings}
        )
        return output

    def _constant(self, value: Any) -> str:
        name, array = f"constant{len(self.constants)}", np.asarray(value)
        self.constants[name] = np.require(array, np.float32 if array.dtype.kind == "f" else None, ["C", "ALIGNED"])
        return name

    def linear(self, state: str, weight: np.ndarray, bias: np.ndarray, exact: bool) -> str:
        """`weight` is (outputs, inputs). An `exact` layer is never quantised."""
        self.linear_inputs += [] if exact else [state]
        return self.op("Gemm", state, weight, bias, transB=1)

    def attention(self, query: str, key: str, value: str, heads: int) -> str:
        shape = self.batch_shape or self.op("Concat", [1], self.op("Shape", query), axis=0)
        batched = [self.op("Reshape", part, shape) for part in (query, key, value)]
        return self.op("Flatten", self.op("MultiHeadAttention", *batched, domain=CONTRIB, num_heads=heads), axis=2)

    def start(self, outputs: list[str], once: bool = False) -> Callable[[np.ndarray], list[np.ndarray]]:
        """Weights go round the model's bytes, which spares copies. For `once`, they are not even packed."""
        weights = {name: array for name, array in self.constants.items() if array.ndim > 1}
        tensors = [_tensor(name, a, raw_data=a.tobytes()) for name, a in self.constants.items() if name not in weights]
        fed, options = weights if once else {}, onnxruntime.SessionOptions()
        if not once:
            tensors += [_tensor(name, array, **ELSEWHERE) for name, array in weights.items()]
            values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
            options.add_external_initializers(list(weights), values)
        inputs, results = (
            [{"name": name, "type": {"tensor_type": {"elem_type": Tensor.FLOAT}}} for name in names]
            for names in ([INPUT, *fed], outputs)
        )
        model = SCHEMA["ModelProto"](
            graph={"name": "encoder", "node": self.nodes, "input": inputs, "output": results, "initializer": tensors},
            opset_import=[{"domain": domain, "version": version} for domain, version in OPSETS.items()],
            ir_version=IR_VERSION,
        )
        session = onnx_session(model.SerializeToString(), options)
        return lambda given: session.run(None, {INPUT: np.asarray(given, np.float32), **fed})


def _tensor(name: str, array: np.ndarray, **data: Any) -> Any:
    return Tensor(name=name, data_type=ELEMENT_TYPES[array.dtype.name], dims=array.shape, **data)


def _attribute(name: str, value: int | float | list[int]) -> Any:
    kind, field = {int: (Attribute.INT, "i"), float: (Attribute.FLOAT, "f"), list: (Attribute.INTS, "ints")}[
        type(value)
    ]
    return Attribute(name=name, type=kind, **{field: value})


class Int8Graph(Graph):
    """`samples` has what each linear layer is given for a fixed input, in order."""

    def __init__(self, samples: list[np.ndarray]) -> None:
        super().__init__()
        self.samples = iter(samples)

    def linear(self, state: str, weight: np.ndarray, bias: np.ndarray, exact: bool) -> str:
        """An integer product has one scale for all tokens, so each is first brought to the same range."""
        if exact:
            return super().linear(state, weight, bias, exact)
        layer = quantise_weights(weight, bias, next(self.samples))
        balanced = self.op("Add", self.op("Mul", state, layer.gain), layer.shift)
        peaks = self.op("Max", self.op("ReduceMax", self.op("Abs", balanced), [1]), 1e-12)
        levelled = self.op("Div", balanced, peaks)
        if self.batch_shape:  # a scale that is fitted to the data would depend on the batch mates
            scale, zero = 1 / 127, np.uint8(128)
            steps = self.op("QuantizeLinear", levelled, scale, zero)
            product = self.op("MatMulIntegerToFloat", steps, layer.steps.T, scale, layer.scales, zero, domain=CONTRIB)
        else:
            product = self.op("DynamicQuantizeMatMul", levelled, layer.steps.T, layer.scales, domain=CONTRIB)
        return self.op("Add", self.op("Mul", product, peaks), layer.offset)


def compile_network(network: Callable[[Graph], str], sample: np.ndarray) -> Encode:
    """`network` writes itself into a graph and returns its output. The sample is fixed, so no corpus shapes it."""
    exact = Graph()
    output = network(exact)
    fast = Int8Graph(exact.start([*exact.linear_inputs, output], once=True)(sample))
    run = fast.start([network(fast)])
    return lambda given: run(given)[0]
