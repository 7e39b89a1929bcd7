"""MCAN with its linear layers in int8: a trial, and no setting of the product.

PyTorch has deprecated ``torch.ao.quantization`` and its quantized tensors. This calls the oneDNN
kernel that its compiler uses in their place, which is not a public interface.
"""

import copy

import torch
from torch import Tensor, nn

from gaze_platform.models.mcan.network import Mcan


class Int8Linear(nn.Module):
    """Each row of the weights, and each row of the input, has a scale of its own."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight, self._bias = layer.weight.detach(), layer.bias.detach()
        # Seven bits: without VNNI, the kernel adds pairs of products in 16 bits.
        self._scales = weight.abs().amax(dim=1).clamp(min=1e-12) / 63
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        whole = (weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(whole, None)

    def forward(self, x: Tensor) -> Tensor:
        scales = x.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
        whole = (x / scales).add_(128.5).to(torch.uint8)
        weights = self._packed, self._scales, self._zeros
        products = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return products.mul_(scales).add_(self._bias)


def in_int8(network: Mcan) -> Mcan:
    """A copy for the CPU."""
    network = copy.deepcopy(network).cpu()
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, Int8Linear(layer))
    return network
