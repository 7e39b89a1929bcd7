"""Checkpoint files: the official code's, openvqa's and our own. None of them can run code."""

import hashlib
import pickle
import re
import warnings
import zipfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import replacing
from gaze_platform.models.base import HeldOut
from gaze_platform.models.mcan import vocabulary
from gaze_platform.models.mcan.network import Mcan, Sizes
from gaze_platform.settings.mcan import PUBLISHED_HEADS, McanSettings
from gaze_platform.stimuli.features import RegionFeatures

FORMAT = 1
#: The images by which features from files are known.
_SAMPLES = 8
#: Saving features as float16, or making them on another device, moves them far less than this.
_TOLERANCE = 0.05

#: The other code bases' names for our tensors, replaced in this order.
_RENAMED = (
    (r"^module\.", ""),
    (r"^(img_feat_linear|adapter\.frcn_linear)\.", "projection."),
    (r"^backbone\.enc_list\.(\d+)\.(mhatt|(?=norm1))\.?", r"word_attention.\1."),
    (r"^backbone\.enc_list\.(\d+)\.(ffn|(?=norm2))\.?", r"word_feed_forward.\1."),
    (r"^backbone\.dec_list\.(\d+)\.(mhatt1|(?=norm1))\.?", r"region_attention.\1."),
    (r"^backbone\.dec_list\.(\d+)\.(mhatt2|(?=norm2))\.?", r"guided_attention.\1."),
    (r"^backbone\.dec_list\.(\d+)\.(ffn|(?=norm3))\.?", r"region_feed_forward.\1."),
    (r"^attflat_lang\.", "word_pooling."),
    (r"^attflat_img\.", "region_pooling."),
    (r"^proj\.", "classifier."),
    (r"(proj_norm|norm\d)\.a_2$", "norm.gain"),
    (r"(proj_norm|norm\d)\.b_2$", "norm.offset"),
    (r"\.mlp\.fc\.linear\.", ".mlp.hidden."),
    (r"\.mlp\.linear\.", ".mlp.output."),
    (r"\.linear_q\.", ".query."),
    (r"\.linear_k\.", ".key."),
    (r"\.linear_v\.", ".value."),
    (r"\.linear_merge\.", ".merge."),
)
_VARIANTS = {
    "adapter.bbox_linear": "also takes the boxes as input (USE_BBOX_FEAT)",
    "adapter.grid_linear": "was made for the grid features of GQA or CLEVR",
}


@dataclass(frozen=True)
class FeatureRecord:
    """Which features a network was trained on. On any others its outputs mean nothing.

    A backbone's are known by their ``origin``, and those from files by ``samples``.
    """

    origin: str = ""
    #: By image id: the mean of its regions' features.
    samples: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, features: RegionFeatures, image_ids: Iterable[str]) -> "FeatureRecord":
        sampled = () if features.origin else islice(dict.fromkeys(image_ids), _SAMPLES)
        rows = {image_id: features.features(image_id) for image_id in sampled}
        samples = {key: own.mean(axis=0).tolist() for key, own in rows.items()}
        return cls(features.origin, samples)

    def refuse_others(self, features: RegionFeatures, checkpoint: Path) -> None:
        """Raise if these are known to be other features."""
        if features.origin != self.origin:
            then, now = (
                origin or "the features that came with its regions"
                for origin in (self.origin, features.origin)
            )
            raise GazeError(
                f"{checkpoint} was trained on {then}, but this study gives it {now}. Give it those "
                'features, or name another checkpoint and make it with "gaze train".'
            )
        found = {key: features.features(key) for key in self.samples if key in features}
        if found and all(self._differs(key, rows) for key, rows in found.items()):
            raise GazeError(
                f"The features of image {list_first(found, 3)} are not those that {checkpoint} was "
                "trained with. Name those as stimuli.regions, or train it anew. If these are other "
                "pictures with the same kind of features, give them other ids."
            )

    def _differs(self, image_id: str, rows: np.ndarray) -> bool:
        mean = np.array(self.samples[image_id])
        if rows.shape[1] != len(mean):
            return True
        return bool(np.linalg.norm(rows.mean(axis=0) - mean) > _TOLERANCE * np.linalg.norm(mean))


@dataclass(frozen=True)
class Split:
    """What a network was trained on: the files' names, and a ``question_hashes`` per question."""

    files: list[str]
    keys: NDArray[np.int64]


@dataclass(frozen=True)
class Checkpoint:
    """A network with all that is needed to use it. Only ``gaze train`` saves the last three."""

    network: Mcan
    words: list[str]
    answers: list[str]
    split: Split | None = None
    features: FeatureRecord = field(default_factory=FeatureRecord)
    held_out: HeldOut | None = None


def question_hashes(image_ids: Iterable[str], questions: Iterable[str]) -> NDArray[np.int64]:
    """A number for each question's image and words. Question ids repeat across data sets."""
    pairs = zip(image_ids, questions, strict=True)
    texts = (ascii((image_id, vocabulary.words_of(text))) for image_id, text in pairs)
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<i8").astype(np.int64)


def write_checkpoint(path: Path, checkpoint: Checkpoint, **more: Any) -> None:
    """Write one of our checkpoints, with ``more`` tensors or plain values beside it."""
    assert checkpoint.split is not None
    content = {
        "format": FORMAT,
        "weights": {name: value.cpu() for name, value in checkpoint.network.state_dict().items()},
        "sizes": asdict(checkpoint.network.sizes),
        "words": checkpoint.words,
        "answers": checkpoint.answers,
        "split": {"files": checkpoint.split.files, "keys": torch.from_numpy(checkpoint.split.keys)},
        "features": asdict(checkpoint.features),
        "held_out": checkpoint.held_out and tuple(checkpoint.held_out),
    }
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save(content | more, file)


def read_checkpoint_dict(path: Path) -> dict[str, Any]:
    """The tensors and plain containers in a PyTorch file."""
    if not path.is_file():
        raise GazeError(
            f"{path} is not a file. Correct the checkpoint's path in study.toml, or make it with "
            '"gaze train".'
        )
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")  # about the pickle protocol of older files
            content = torch.load(file, map_location="cpu", weights_only=True)
    except PermissionError as error:
        raise GazeError(f"{path} cannot be opened. Check its permissions.") from error
    except Exception as error:  # a damaged pickle can raise anything
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise GazeError(
                f"{path} holds Python objects, which could run code and are never loaded. Save "
                'the tensors alone: torch.save({"state_dict": network.state_dict()}, path).'
            ) from error
        advice = " If it is an archive, unpack it instead." if zipfile.is_zipfile(path) else ""
        raise GazeError(f"{path} is not a whole PyTorch file. Fetch it again.{advice}") from error
    if not isinstance(content, dict):
        raise GazeError(f"{path} holds no named tensors. Name an MCAN checkpoint.")
    return content


def read_checkpoint(settings: McanSettings) -> Checkpoint:
    """The checkpoint that ``settings`` name, on the CPU."""
    path = settings.checkpoint
    content = read_checkpoint_dict(path)
    if "format" not in content:
        return _foreign(content.get("state_dict", content), settings)
    checkpoint = own_checkpoint(content, path)
    if settings.heads not in (None, heads := checkpoint.network.sizes.heads):
        raise GazeError(f"{path} has {heads} heads, not {settings.heads}. Remove that setting.")
    return checkpoint


def own_checkpoint(content: dict[str, Any], path: Path, dropout: float = 0.0) -> Checkpoint:
    """The checkpoint in what ``write_checkpoint`` wrote."""
    if content.get("format") != FORMAT:
        raise GazeError(
            f"{path} has format {content.get('format')}, and this Gaze Platform reads format "
            f"{FORMAT}. Upgrade Gaze Platform to use it."
        )
    try:
        network = _network(Sizes(**content["sizes"]), content["weights"], path, dropout)
        split = Split(content["split"]["files"], content["split"]["keys"].numpy())
        features = FeatureRecord(**content.get("features", {}))
        held_out = HeldOut(*content["held_out"]) if content.get("held_out") else None
        return Checkpoint(network, content["words"], content["answers"], split, features, held_out)
    except (KeyError, TypeError) as error:
        raise GazeError(f'{path} is not as "gaze train" wrote it. Name another.') from error


def _foreign(stored: object, settings: McanSettings) -> Checkpoint:
    path = settings.checkpoint
    named = stored.items() if isinstance(stored, dict) else ()
    tensors = {str(name): value for name, value in named if isinstance(value, Tensor)}
    for marker, trait in _VARIANTS.items():
        if any(marker in name for name in tensors):
            raise GazeError(
                f"{path} is an openvqa network that {trait}, which is not supported. Use a VQA v2 "
                'checkpoint, or export its attention and give that as kind = "table".'
            )
    weights = {_our_name(name): value for name, value in tensors.items()}
    sizes = _sizes(weights, settings.heads or PUBLISHED_HEADS, path)
    network = _network(sizes, weights, path)
    if settings.heads is None and not _is_published(sizes):
        raise GazeError(
            f"{path} does not have the sizes of MCAN-small or MCAN-large, and does not record its "
            "number of attention heads, on which every result depends. Set heads, beside "
            "checkpoint, to the number that it was trained with (MULTI_HEAD in its configuration)."
        )
    if not (settings.vocabulary and settings.answers):
        raise GazeError(
            f"{path} carries neither its words nor its answers. Set vocabulary (the folder of VQA "
            "v2's question files) and answers (MCAN's answer_dict.json) beside checkpoint."
        )
    openvqa = any("adapter." in name for name in tensors)
    special = vocabulary.OPENVQA_SPECIAL if openvqa else vocabulary.SPECIAL
    answers = vocabulary.read_answers(settings.answers)
    if len(answers) != sizes.answers:
        raise GazeError(
            f"{settings.answers} has {len(answers):,} answers, but {path} scores "
            f"{sizes.answers:,}. Give the list that it was trained with."
        )
    words = vocabulary.read_vocabulary(settings.vocabulary, special, sizes.words)
    return Checkpoint(network, words, answers)


def _is_published(sizes: Sizes) -> bool:
    """Whether these are the widths that the paper pairs with 8 heads, at any number of layers."""
    widths = (sizes.width, sizes.feed_forward, sizes.scorer, sizes.glimpses, sizes.pooled)
    return widths in ((512, 2048, 512, 1, 1024), (1024, 4096, 512, 1, 2048))


def _our_name(name: str) -> str:
    for theirs, ours in _RENAMED:
        name = re.sub(theirs, ours, name)
    return name


def _sizes(weights: dict[str, Tensor], heads: int, path: Path) -> Sizes:
    try:
        words, word_width = weights["embedding.weight"].shape
        width, feature_width = weights["projection.weight"].shape
        glimpses, scorer = weights["region_pooling.mlp.output.weight"].shape
        answers, pooled = weights["classifier.weight"].shape
        feed_forward, _ = weights["word_feed_forward.0.mlp.hidden.weight"].shape
    except (KeyError, ValueError) as error:
        raise GazeError(
            f"{path} is not an MCAN checkpoint: it holds {list_first(weights, 3) or 'no tensors'}. "
            'Name one from mcan-vqa, openvqa or "gaze train".'
        ) from error
    if width % heads:
        raise GazeError(
            f"{path} has a width of {width}, which {heads} heads cannot share. Set heads, beside "
            "checkpoint, to the number that it was trained with."
        )
    return Sizes(
        layers=sum(bool(re.fullmatch(r"word_attention\.\d+\.key\.bias", name)) for name in weights),
        width=width,
        heads=heads,
        feed_forward=feed_forward,
        scorer=scorer,
        glimpses=glimpses,
        pooled=pooled,
        word_width=word_width,
        feature_width=feature_width,
        words=words,
        answers=answers,
    )


def _network(sizes: Sizes, weights: dict[str, Tensor], path: Path, dropout: float = 0.0) -> Mcan:
    network = Mcan(sizes, dropout)
    expected = {(name, value.shape) for name, value in network.state_dict().items()}
    if misfits := expected ^ {(name, value.shape) for name, value in weights.items()}:
        raise GazeError(
            f"{path} is not MCAN as published: "
            f"{list_first(sorted({name for name, _ in misfits}), 3)} is missing, extra or of "
            'another shape. Export its attention as kind = "table".'
        )
    if not all(value.isfinite().all() for value in weights.values()):
        raise GazeError(f"{path} holds weights that are NaN or infinite. Name another checkpoint.")
    network.load_state_dict(weights)
    return network
