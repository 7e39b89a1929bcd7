"""DETR's published checkpoints without timm, on transformers' own ResNet of the same design."""

import re
from typing import Any

from gaze_platform.models.hub.source import Source

_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_PARTS = {
    "conv": "convolution",
    "bn": "normalization",
    "downsample.0": "shortcut.convolution",
    "downsample.1": "shortcut.normalization",
}


def without_timm(source: Source) -> dict[str, Any]:
    """The ``config`` and ``state_dict`` for a DETR on timm's ResNet; nothing for other models."""
    config = source.config
    if (
        config.get("model_type") != "detr"
        or config.get("backbone") not in _DEPTHS
        or not config.get("use_timm_backbone", True)
        or config.get("dilation")
        or not (source.folder() / "model.safetensors").is_file()
    ):
        return {}
    from safetensors.torch import load_file

    kept = {key: value for key, value in config.items() if "backbone" not in key}
    with source.loading():
        resnet = source.transformers.ResNetConfig(
            depths=_DEPTHS[config["backbone"]], out_features=["stage4"]
        )
        stored = load_file(source.folder() / "model.safetensors")
        return {
            "config": source.transformers.DetrConfig(backbone_config=resnet, **kept),
            "state_dict": {
                _renamed(key): tensor
                for key, tensor in stored.items()
                if not key.endswith("num_batches_tracked")
            },
        }


def _renamed(key: str) -> str:
    found = re.fullmatch(
        r"(?P<root>.*backbone.*\.model)\.(layer(?P<stage>\d)\.(?P<block>\d+)\.)?"
        r"(?P<part>conv|bn|downsample\.[01])(?P<number>\d?)\.(?P<tensor>\w+)",
        key,
    )
    if not found:
        return key
    place = "embedder.embedder"
    if found["stage"]:
        place = f"encoder.stages.{int(found['stage']) - 1}.layers.{found['block']}"
        place += f".layer.{int(found['number']) - 1}" if found["number"] else ""
    return f"{found['root']}.{place}.{_PARTS[found['part']]}.{found['tensor']}"
