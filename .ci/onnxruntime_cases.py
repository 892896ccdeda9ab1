"""Writes random quantized convolutions, with ONNX Runtime's results, for conv's TestONNXRuntime.

Input and weights always have the same type: those are the paths that are exact on every x86 CPU.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
CASES = 150


def run(operator: str, inputs: list[Array], output: np.dtype[Any], **attributes: Any) -> Array:
    """Returns the result of one node."""
    names = [f"input{i}" for i in range(len(inputs))]
    graph = helper.make_graph(
        [helper.make_node(operator, names, ["y"], **attributes)],
        operator,
        [helper.make_tensor_value_info(names[0], helper.np_dtype_to_tensor_dtype(inputs[0].dtype), None)],
        [helper.make_tensor_value_info("y", helper.np_dtype_to_tensor_dtype(output), None)],
        [numpy_helper.from_array(value, name) for name, value in zip(names[1:], inputs[1:], strict=True)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    result: Array = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {names[0]: inputs[0]})[0]
    return result


def write_case(folder: Path, random: np.random.Generator) -> None:
    """Writes one layer. Half have scales that are powers of two, which put many sums on ties."""
    dtype = np.dtype(random.choice(["int8", "uint8"]))
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max + 1
    groups = int(random.choice([1, 1, 2, 19]))
    inputs, outputs = (1, groups) if groups > 2 else (int(random.integers(1, 20)), groups * int(random.integers(1, 20)))
    kernel, stride, dilation = (random.integers(1, top, 2).tolist() for top in (4, 3, 3))
    pads = random.integers(0, 3, 4).tolist()
    ties = random.random() < 0.5

    def scales(usual: float, shape: tuple[int, ...] = ()) -> Array:
        exponents = np.log2(usual) + random.uniform(-1, 1, shape)
        return np.asarray(2.0 ** (np.round(exponents) if ties else exponents), np.float32)

    x_zero, y_zero = (np.asarray(random.integers(low, high), dtype) for _ in range(2))
    w_zero = np.asarray(0 if dtype == np.int8 else random.integers(100, 156), dtype)
    spread = 3 if ties else 99
    weights = (int(w_zero) + random.integers(-spread, spread + 1, (outputs, inputs, *kernel))).astype(dtype)
    x_scale, w_scales = scales(0.02), scales(0.01, (outputs,))
    y_scale = scales(0.0002 * spread * float(np.sqrt(weights[0].size)))
    bias = random.integers(-100 * spread, 100 * spread, outputs, np.int32)
    halves = random.integers(2 * low - 20, 2 * high + 20, (2, groups * inputs, 11, 13)) / 2
    real = ((halves - int(x_zero)) * x_scale).astype(np.float32)

    x = run("QuantizeLinear", [real, x_scale, x_zero], dtype)
    window = {"strides": stride, "dilations": dilation, "pads": pads, "group": groups}
    if random.random() < 0.2:
        y = run("ConvInteger", [x, weights, x_zero, w_zero], np.dtype(np.int32), **window)
    else:
        y = run("QLinearConv", [x, x_scale, x_zero, weights, w_scales, w_zero, y_scale, y_zero, bias], dtype, **window)

    folder.mkdir(parents=True)
    for name, array in {"real": real, "input": x, "weights": weights, "expected": y}.items():
        np.save(folder / name, array)
    case = {
        "Stride": stride,
        "Dilation": dilation,
        "Pad": pads,
        "Groups": groups,
        "InputScale": float(x_scale),
        "InputZero": int(x_zero),
        "OutputScale": float(y_scale),
        "OutputZero": int(y_zero),
        "WeightScales": w_scales.tolist(),
        "WeightZeros": [int(w_zero)],
        "Bias": bias.tolist(),
    }
    (folder / "case.json").write_text(json.dumps(case))


if __name__ == "__main__":
    for seed in range(CASES):
        write_case(Path(sys.argv[1]) / str(seed), np.random.default_rng(seed))
