"""8-bit weights for the embedded model. Activations stay in bfloat16: in 8 bits, their outliers ruin SmolLM2."""

from typing import Any

import torch

_ROWS_AT_ONCE = 64  # few enough to stay in the processor's cache
_COLUMNS_OF_A_VECTOR = 32  # torch's kernel reads whole vectors, and does not check a row's end


def gains_from_quantising(model: Any) -> bool:
    """With AVX2, torch has no fast product of bfloat16 matrices. Only there is the gain measured."""
    return (
        torch.backends.cpu.get_cpu_capability() == "AVX2"
        and model.dtype == torch.bfloat16
        and model.config.model_type == "llama"  # other families may read their layers' weights directly
    )


def quantise(model: torch.nn.Module) -> None:
    for name, layer in model.named_children():
        if not isinstance(layer, torch.nn.Linear):
            quantise(layer)
        elif layer.in_features % _COLUMNS_OF_A_VECTOR == 0:
            setattr(model, name, _Int8Linear(layer))


class _Int8Linear(torch.nn.Module):
    """Each row of weights has a scale of its own."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        weights = layer.weight.detach()
        self._bias: torch.Tensor | None = layer.bias
        self._steps = torch.empty_like(weights, dtype=torch.int8)
        self._scales = weights.new_empty(len(weights))
        for first in range(0, len(weights), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            block = weights[rows].float()
            self._scales[rows] = (block.abs().amax(dim=1) / 127).clamp(min=torch.finfo(weights.dtype).tiny)
            self._steps[rows] = block.div_(self._scales[rows, None].float()).round_().clamp_(-127, 127)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        kernels: Any = torch.ops.aten
        outputs = kernels._weight_int8pack_mm(inputs.flatten(end_dim=-2).contiguous(), self._steps, self._scales)
        outputs = outputs.view(*inputs.shape[:-1], -1)
        return outputs if self._bias is None else outputs + self._bias
