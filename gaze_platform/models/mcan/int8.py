"""``compute.precision = "int8"``: dynamic quantization of MCAN's attention layers."""

from functools import cache

import torch
from torch import Tensor, nn

from gaze_platform.models.mcan.network import Attention, FeedForward, Mcan

_LARGEST = 127


def quantize(network: Mcan, device: str) -> None:
    """Replace the linear layers of the attention and feed-forward steps, for inference only.

    Those layers do nearly all of the arithmetic. The rest stays in float32, including the pooling
    that gives the attention and the classifier that gives the answer.
    """
    dtype = torch.int8 if device == "cpu" and _has_int8_kernel() else torch.float32
    steps = [step for step in network.modules() if isinstance(step, Attention | FeedForward)]
    for parent in [module for step in steps for module in step.modules()]:
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, Int8Linear(layer, dtype))


class Int8Linear(nn.Module):
    """A linear layer that rounds its weights and its input to whole numbers from -127 to 127.

    Each row of the input has its own scale, so other questions in the batch do not change it.
    ``dtype`` holds the whole numbers: float32 gives the same products as int8, only more slowly.
    """

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        weight, scales = _rounded(layer.weight.detach(), dtype)
        self.weight, self.scales = nn.Buffer(weight.T), nn.Buffer(scales.T)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        whole, scales = _rounded(x, self.weight.dtype)
        multiply = torch._int_mm if whole.dtype == torch.int8 else torch.mm
        products = multiply(whole, self.weight)
        # Passes over memory now take longer than the product, so the rest is done in place.
        result = products.view(torch.float32).copy_(products).mul_(scales)
        return torch.addcmul(self.bias, result, self.scales, out=result)


def _rounded(rows: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Whole numbers, and the scale [rows, 1] that turns each row of them back into ``rows``."""
    largest = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
    scales = largest.clamp_(min=1e-30) / _LARGEST
    return (rows * (1 / scales)).round_().to(dtype), scales


@cache
def _has_int8_kernel() -> bool:
    """Whether ``torch._int_mm`` is fast and exact on this processor.

    Without AVX-512 VNNI it is a plain loop, far slower than float32. If oneDNN is told not to use
    VNNI, its sums overflow 16 bits, which the largest possible product shows.
    """
    if not (hasattr(torch, "_int_mm") and getattr(torch.cpu, "_is_vnni_supported", bool)()):
        return False
    largest = torch.full((64, 64), _LARGEST, dtype=torch.int8)
    return bool((torch._int_mm(largest, largest.T) == 64 * _LARGEST**2).all())
