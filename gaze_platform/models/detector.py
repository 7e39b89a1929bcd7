"""``[detector]``: labelled regions from a pretrained object detector."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.models.device import ShrinkingBatches, autocast, choose_device
from gaze_platform.models.hub.source import Source
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import Detector
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import Regions

#: Two boxes with a larger IoU are one object, and would only split its gaze between them.
SAME_OBJECT_IOU = 0.7
#: DETR's published checkpoints run without timm, on transformers' own ResNet of the same design.
_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_PARTS = {
    "conv": "convolution",
    "bn": "normalization",
    "downsample.0": "shortcut.convolution",
    "downsample.1": "shortcut.normalization",
}


def detect(
    settings: Detector, pictures: Mapping[str, Path], compute: Compute
) -> Iterator[tuple[str, Regions | GazeError]]:
    """Each image's id with its regions, highest score first, or with that image's error.

    Raises ``GazeError`` if the detector cannot be loaded or run.
    """
    if not pictures:
        return
    network = _Network(settings, choose_device(compute.device))
    one_by_one = ShrinkingBatches(1, network.device)
    for image_id, path in pictures.items():
        with network.source.running(str(path)):
            [found] = one_by_one.attempt(partial(network.regions_or_fault, path), count=1)
        yield image_id, found


def choose_boxes(
    boxes: NDArray[np.float64], scores: NDArray[np.float64], settings: Detector, side: int
) -> list[int]:
    """Non-maximum suppression: the rows to keep, best first. ``side`` is the picture's longer."""
    sides = boxes[:, 2:] - boxes[:, :2]
    areas = sides.prod(axis=1)
    free = (sides >= max(1, settings.min_side * side)).all(axis=1) & (scores >= settings.min_score)
    kept: list[int] = []
    while free.any() and len(kept) < settings.max_boxes:
        best = int(np.where(free, scores, -np.inf).argmax())
        common = np.minimum(boxes[best, 2:], boxes[:, 2:]) - np.maximum(
            boxes[best, :2], boxes[:, :2]
        )
        shared = common.clip(min=0).prod(axis=1)
        free &= shared <= SAME_OBJECT_IOU * (areas[best] + areas - shared)
        kept.append(best)
    return kept


class _Network:
    """Takes pictures singly and in float32: boxes decide the ground truth, and must not depend
    on what else is in a batch or on ``compute.precision``."""

    def __init__(self, settings: Detector, device: str) -> None:
        import torch

        self._settings, self.device = settings, device
        self.source = source = Source(settings)
        detectors = source.transformers.models.auto.modeling_auto
        if source.architecture not in detectors.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES.values():
            raise GazeError(
                f"detector.name: {settings.name} is a {source.architecture}, which is no detector "
                f'of a fixed list of objects. Name one, such as "{Detector().name}".'
            )
        self._processor = source.image_processor()
        if any(getattr(self._processor, key, None) for key in ("do_center_crop", "pad_size")):
            raise GazeError(
                f"detector.name: {settings.name} crops or pads its pictures, so its boxes cannot "
                f'be placed on them with certainty. Name another, such as "{Detector().name}".'
            )
        options = without_timm(source)
        kind = "DetrForObjectDetection" if options else "AutoModelForObjectDetection"
        self._network = source.network(kind, device, dtype=torch.float32, **options)

    def regions_or_fault(self, path: Path) -> Regions | GazeError:
        import torch

        try:
            picture = open_image(path)
        except GazeError as fault:
            return fault
        width, height = picture.size
        try:
            inputs = self._processor(picture, return_tensors="pt")
        except ValueError as error:
            return GazeError(
                f"{path}: the detector cannot take a picture of {width} × {height} ({error}). "
                "Replace it, or give the boxes as stimuli.regions."
            )
        with torch.inference_mode(), autocast(self.device, "float32"):
            found = self._processor.post_process_object_detection(
                self._network(**inputs.to(self.device)), threshold=0, target_sizes=[(height, width)]
            )[0]
        boxes = found["boxes"].cpu().numpy().astype(float).clip(0, [width, height] * 2).round(1)
        scores = found["scores"].cpu().numpy().astype(float)
        kept = choose_boxes(boxes, scores, self._settings, max(picture.size))
        if not kept:
            return GazeError(
                f"{path}: the detector finds nothing that is large and sure enough. Lower "
                "detector.min_score or detector.min_side, or give the boxes as stimuli.regions."
            )
        names = self._network.config.id2label
        labels = tuple(names[label] for label in found["labels"][kept].tolist())
        return Regions(width, height, boxes[kept], labels)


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
