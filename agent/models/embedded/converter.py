"""The process that makes a Llama's 4-bit copy, a graph for onnxruntime. The copy appears whole or not at all.

It reads one matrix at a time. onnxruntime-genai's builder makes much the same graph, but holds the whole model in
float32, twice.
"""

import errno
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
import safetensors
from filelock import FileLock
from numpy.typing import NDArray
from onnxruntime.quantization import matmul_nbits_quantizer

from ....memory.base.errors import first_line
from .checkpoint import GRAPH, LAYER_DONE, TOKENIZER, Conversion, LlamaShape, llama_shape, weight_files
from .onnx_engine import save_tokenizer

_DISK_FULL_BELOW = 2**24  # bytes

_BLOCK = 64  # weights that share a scale and a zero. With 32, loading takes twice as long
_BITS, _OUTPUT_BITS = 4, 8  # an error in the last product goes straight into the choice of a token
_INT8_PRODUCTS = 4  # activations get a scale for each block too, so an outlier coarsens only its own
_CONTRIB = "com.microsoft"
_EMBEDDING = "model.embed_tokens"


def convert(conversion: Conversion) -> None:
    copies = conversion.folder.parent
    partial = copies / "partial"
    try:
        copies.mkdir(parents=True, exist_ok=True)
        with FileLock(copies / "lock"):
            if conversion.is_done:  # by the process that held the lock
                return
            for outdated in filter(Path.is_dir, copies.iterdir()):
                shutil.rmtree(outdated, ignore_errors=True)
            try:
                _write(conversion.source, partial)
                partial.rename(conversion.folder)
            except Exception as error:  # the libraries share no base class, and some drop the error's number
                if shutil.disk_usage(copies).free < _DISK_FULL_BELOW:
                    raise OSError(errno.ENOSPC, "") from error
                raise
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            sys.exit(f"the disk of {copies.parent} is full. Make room, or set HF_ASSETS_CACHE to a folder elsewhere.")
        sys.exit(f"{type(error).__name__}: {first_line(error)}. Check the files in {conversion.source}.")


def _write(source: Path, folder: Path) -> None:
    if (shape := llama_shape(source)) is None:
        raise ValueError("it is not a plain Llama")
    folder.mkdir()
    save_tokenizer(source, folder / TOKENIZER)
    # Once nobody waits for the copy, this print fails, and that ends the work.
    write_graph(source, shape, folder / GRAPH, lambda: print(LAYER_DONE, flush=True))
    for path in folder.iterdir():  # or a power cut could leave the right names on empty files
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def write_graph(source: Path, shape: LlamaShape, target: Path, on_layer: Callable[[], object]) -> None:
    """Write the model's graph. It takes `tokens`, the `length` with them, and each layer's keys and values.

    It gives the last token's `logits`, then those keys and values with the new ones added.
    """
    graph = _Llama(source, shape).graph(on_layer)
    model = ir.Model(graph, ir_version=10)
    ir.save(model, target, external_data=f"{target.name}.data")  # pyright: ignore[reportUnknownMemberType]


class _Llama:
    def __init__(self, source: Path, shape: LlamaShape) -> None:
        self._shape = shape
        self._files = {name: path for path in weight_files(source) for name in _opened(path).offset_keys()}
        self._graph = ir.Graph([], [], nodes=[], opset_imports={"": 21, _CONTRIB: 1}, name="llama")
        self._tape = ir.tape.Tape(self._graph)

    def graph(self, on_layer: Callable[[], object]) -> ir.Graph:
        op, shape = self._tape.op, self._shape
        tokens = self._input("tokens", ir.DataType.INT64, [1, "new"])
        positions = self._positions(self._input("length", ir.DataType.INT32, []))
        # Left as it is, since only the rows that are looked up get read from the disk.
        rows = op("Gather", [self._constant(self._weight(_EMBEDDING)), tokens])
        hidden = op("Cast", [rows], {"to": ir.DataType.FLOAT})
        for index in range(shape.layers):
            hidden = op("Add", [hidden, self._attention(f"model.layers.{index}", hidden, positions)])
            hidden = op("Add", [hidden, self._feed_forward(f"model.layers.{index}", hidden)])
            on_layer()
        last = op("Gather", [hidden, self._constant(np.array([-1]))], {"axis": 1})
        output = _EMBEDDING if shape.is_tied else "lm_head"
        logits = self._product(self._norm("model.norm", last), output, _OUTPUT_BITS)
        logits.name, logits.dtype = "logits", ir.DataType.FLOAT
        self._graph.outputs.insert(0, logits)
        return self._graph

    def _positions(self, length: ir.Value) -> list[ir.Value]:
        """Return what GroupQueryAttention needs: the last place, the length, and each place's cosines and sines."""
        op, size = self._tape.op, self._shape.head_size
        zero, one = (self._constant(np.array(each, np.int32)) for each in (0, 1))
        places = op("Cast", [op("Range", [zero, length, one])], {"to": ir.DataType.FLOAT})
        frequencies = (self._shape.rope_theta ** -(np.arange(0, size, 2) / size)).astype(np.float32)
        angles = op("Mul", [op("Unsqueeze", [places, self._constant(np.array([1]))]), self._constant(frequencies)])
        last = op("Sub", [length, self._constant(np.array([1], np.int32))])
        return [last, length, op("Cos", [angles]), op("Sin", [angles])]

    def _attention(self, layer: str, hidden: ir.Value, positions: list[ir.Value]) -> ir.Value:
        shape, normed = self._shape, self._norm(f"{layer}.input_layernorm", hidden)
        projected = [self._product(normed, f"{layer}.self_attn.{each}_proj") for each in "qkv"]
        dimensions = [1, shape.key_heads, "room", shape.head_size]
        past = [self._input(f"{layer}.{each}", ir.DataType.FLOAT, dimensions) for each in ("keys", "values")]
        attended, *present = self._tape.op_multi_out(
            "GroupQueryAttention",
            [*projected, *past, *positions],
            {"num_heads": shape.heads, "kv_num_heads": shape.key_heads, "do_rotary": 1},
            num_outputs=3,
            domain=_CONTRIB,
        )
        for before, after in zip(past, present, strict=True):
            after.name, after.dtype = f"{before.name}.after", ir.DataType.FLOAT
            self._graph.outputs.append(after)
        return self._product(attended, f"{layer}.self_attn.o_proj")

    def _feed_forward(self, layer: str, hidden: ir.Value) -> ir.Value:
        op, normed = self._tape.op, self._norm(f"{layer}.post_attention_layernorm", hidden)
        gate, up = (self._product(normed, f"{layer}.mlp.{each}_proj") for each in ("gate", "up"))
        silu = op("Mul", [gate, op("Sigmoid", [gate])])
        return self._product(op("Mul", [silu, up]), f"{layer}.mlp.down_proj")

    def _norm(self, name: str, hidden: ir.Value) -> ir.Value:
        scale = self._constant(self._weight(name).astype(np.float32))
        attributes = {"epsilon": float(self._shape.epsilon), "axis": -1}
        return self._tape.op("SimplifiedLayerNormalization", [hidden, scale], attributes)

    def _product(self, hidden: ir.Value, name: str, bits: int = _BITS) -> ir.Value:
        weights = self._weight(name)
        library: Any = matmul_nbits_quantizer
        config = library.DefaultWeightOnlyQuantConfig(block_size=_BLOCK, is_symmetric=False, bits=bits)
        columns = weights.T.astype(np.float32, order="C")
        steps_scales_zeros = library.DefaultWeightOnlyQuantizer(config).qbits_block_quant(columns)
        sizes = {"N": weights.shape[0], "K": weights.shape[1], "bits": bits, "block_size": _BLOCK}
        return self._tape.op(
            "MatMulNBits",
            [hidden, *map(self._constant, steps_scales_zeros)],
            sizes | {"accuracy_level": _INT8_PRODUCTS},
            domain=_CONTRIB,
        )

    def _weight(self, name: str) -> NDArray[Any]:
        """Read one matrix. The file is opened anew, or every page that was ever read would stay in memory."""
        return _opened(self._files[f"{name}.weight"]).get_tensor(f"{name}.weight")

    def _constant(self, array: NDArray[Any]) -> ir.Value:
        return self._tape.initializer(ir.tensor(array), f"constant.{len(self._graph.initializers)}")

    def _input(self, name: str, dtype: ir.DataType, dimensions: list[Any]) -> ir.Value:
        self._graph.inputs.append(value := ir.Value(name=name, type=ir.TensorType(dtype), shape=ir.Shape(dimensions)))
        return value


def _opened(path: Path) -> Any:
    return safetensors.safe_open(path, framework="numpy")  # onnx_ir has taught numpy bfloat16


if __name__ == "__main__":
    try:
        convert(Conversion(*map(Path, sys.argv[1:])))
    except KeyboardInterrupt:
        sys.exit(130)
