"""Every architecture that is supported, as a tiny network. The manual's table is made from this.

python -m tests.support.families
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tests.support import REPOSITORY, tiny_hub


def tiles(rows, columns, side):
    """Tokens that come tile by tile, and within each row by row."""
    numbers = np.arange(rows * columns * side**2).reshape(rows, columns, side, side)
    return numbers.swapaxes(1, 2).reshape(rows * side, -1)


def rows_of(rows, columns, first=0, breaks=0):
    """Tokens that come row by row, with ``breaks`` more at the end of each row."""
    return first + np.arange(rows * (columns + breaks)).reshape(rows, -1)[:, :columns]


class Family(NamedTuple):
    save: Callable
    #: What it sees, for the manual.
    sees: str
    #: On a picture of ``size``: for each cell of the map, its number among the picture's tokens.
    order: np.ndarray = rows_of(4, 4)
    size: tuple[int, int] = (96, 64)
    #: Published weights with which it has run.
    published: str = ""
    torchvision: bool = False


ALONE, CONVOLVED = "the picture alone", "the picture alone, without attention"
SQUARE, PADDED = "one stretched square", "one padded square"
SET_TILES, OWN_TILES = "`tiles` × `tiles` squares", "the tiles that its processor chooses"
OWN = "the picture at its own resolution"


def _tower(kind, published="", sees=ALONE):
    return Family(partial(tiny_hub.save_tower, kind=kind), sees, size=(32, 32), published=published)


def _own(family):
    return Family(partial(tiny_hub.save_qwen, family=family), OWN, rows_of(4, 6))


FAMILIES = {
    "Qwen2-VL": _own("Qwen2VL"),
    "Qwen2.5-VL": _own("Qwen2_5_VL"),
    "Qwen3-VL": _own("Qwen3VL"),
    "Qwen3-VL-MoE": _own("Qwen3VLMoe"),
    "Qwen3.5": _own("Qwen3_5"),
    "Qwen3.5-MoE": _own("Qwen3_5Moe"),
    "GLM-4V": _own("Glm4v"),
    "GLM-4V-MoE": _own("Glm4vMoe"),
    "LLaVA-OneVision 1.5": _own("LlavaOnevision15"),
    "EXAONE 4.5": _own("Exaone4_5_"),
    "Pixtral": Family(tiny_hub.save_pixtral, OWN, rows_of(4, 6), torchvision=True),
    "Mistral 3": Family(
        partial(tiny_hub.save_pixtral, family="Mistral3", merge=2),
        OWN,
        rows_of(4, 6),
        torchvision=True,
    ),
    "LLaVA-NeXT": Family(tiny_hub.save_llava_next, OWN_TILES, rows_of(8, 12, 16, 1)),
    "LLaVA-OneVision": Family(tiny_hub.save_onevision, OWN_TILES, rows_of(8, 12, 16, 1), (108, 72)),
    "InternVL": Family(tiny_hub.save_internvl, OWN_TILES, tiles(2, 3, 2)),
    "Aya Vision": Family(tiny_hub.save_aya, OWN_TILES, tiles(2, 3, 2)),
    "LFM2-VL": Family(tiny_hub.save_lfm2, OWN_TILES, tiles(2, 3, 2), torchvision=True),
    "Idefics3": Family(
        tiny_hub.save_smolvlm,
        SET_TILES,
        tiles(2, 2, 4),
        (128, 128),
        "HuggingFaceTB/SmolVLM-256M-Instruct",
    ),
    "SmolVLM2": Family(
        tiny_hub.save_smolvlm2,
        SET_TILES,
        tiles(2, 2, 4),
        (128, 128),
        "HuggingFaceTB/SmolVLM2-256M-Video-Instruct",
    ),
    "LLaVA": Family(tiny_hub.save_llava, PADDED, size=(96, 96)),
    "ViP-LLaVA": Family(
        partial(tiny_hub.save_llava, family="VipLlava", vision_feature_layers=[-2, 0]),
        PADDED,
        size=(96, 96),
    ),
    "DeepSeek-VL": Family(tiny_hub.save_deepseek, PADDED, size=(96, 96)),
    "Gemma 3": Family(tiny_hub.save_gemma3, SQUARE),
    "PaliGemma": Family(tiny_hub.save_paligemma, SQUARE),
    "PaliGemma 2": Family(
        partial(tiny_hub.save_paligemma, language="gemma2", attn_logit_softcapping=0.5), SQUARE
    ),
    "BLIP for VQA": Family(tiny_hub.save_blip, SQUARE, published="Salesforce/blip-vqa-base"),
    "ViT": _tower("ViTForImageClassification", "google/vit-base-patch16-224"),
    "DeiT": _tower("DeiTForImageClassificationWithTeacher"),
    "DINO": _tower("ViTModel"),
    "DINOv2": _tower("Dinov2Model", "facebook/dinov2-small"),
    "DINOv2 with registers": _tower(
        "Dinov2WithRegistersModel", "facebook/dinov2-with-registers-small"
    ),
    "DINOv3": _tower("DINOv3ViTModel"),
    "I-JEPA": _tower("IJepaModel"),
    "CLIP": _tower("CLIPModel"),
    "SigLIP": _tower("SiglipModel", "google/siglip-base-patch16-224"),
    "ResNet": _tower("ResNetForImageClassification", "microsoft/resnet-50", CONVOLVED),
    "RegNet": _tower("RegNetForImageClassification", sees=CONVOLVED),
    "ConvNeXt": _tower("ConvNextForImageClassification", sees=CONVOLVED),
    "ConvNeXt V2": _tower("ConvNextV2ForImageClassification", sees=CONVOLVED),
    "MobileNet V2": _tower("MobileNetV2ForImageClassification", sees=CONVOLVED),
}
MANUAL, HEADER = REPOSITORY / "docs" / "models.md", "| Sees | Families | Has run with"


def manual():
    """The manual's page, with its table of families made anew."""
    lines = [f"{HEADER} published weights |", "|---|---|---|"]
    for sees in dict.fromkeys(family.sees for family in FAMILIES.values()):
        own = {name: family for name, family in FAMILIES.items() if family.sees == sees}
        names = ", ".join(name + "†" * family.torchvision for name, family in own.items())
        run = ", ".join(f"{name} (`{f.published}`)" for name, f in own.items() if f.published)
        lines.append(f"| {sees} | {names} | {run or 'none'} |")
    before, _, rest = MANUAL.read_text(encoding="utf-8").partition(HEADER)
    return before + "\n".join(lines) + "\n\n" + rest.partition("\n\n")[2]


if __name__ == "__main__":
    MANUAL.write_text(manual(), encoding="utf-8")
