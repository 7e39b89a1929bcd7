"""``[models.NAME]`` with ``kind = "mcan"``, and its ``train`` table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, model_validator

from gaze_platform.settings.base import Section, StudyPath
from gaze_platform.settings.models import Cite, ModelSettings

#: The files from which the official code numbers its words, in the order in which it reads them.
VOCABULARY_FILES = (
    "v2_OpenEnded_mscoco_train2014_questions.json",
    "v2_OpenEnded_mscoco_val2014_questions.json",
    "v2_OpenEnded_mscoco_test2015_questions.json",
    "VG_questions.json",
)
PUBLISHED_HEADS = 8

StudyPaths = Annotated[
    tuple[StudyPath, ...],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
]


class Training(Section):
    """The data and the recipe. The defaults are those published for MCAN-small."""

    questions: StudyPaths = Field(min_length=1)  #: A file like stimuli.questions, or a list.
    annotations: StudyPaths = ()  #: One for each file of questions, unless those hold answers.
    images: StudyPath | None = None  #: For [features]. The default is the study's.
    regions: StudyPath | None = None  #: Features, or boxes for [features]. By default the study's.
    glove: StudyPath | None = None  #: Word vectors as text, which start the embedding.
    layers: int = Field(default=6, ge=1, le=64)  #: Of the encoder, and of the decoder.
    width: int = Field(default=512, ge=2, le=8192)  #: A multiple of heads; 1024 in MCAN-large.
    batch_size: int = Field(default=64, ge=1)  #: Questions in one step.
    learning_rate: float = Field(default=1e-4, gt=0)  #: After warm-up; 5e-5 in MCAN-large.
    epochs: int = Field(default=13, ge=1)  #: Passes over the questions.
    dropout: float = Field(default=0.1, ge=0, lt=1)  #: The share of units that are dropped.
    #: Without ``answers``, it learns each answer that is the commonest for this many questions.
    min_answer_count: int = Field(default=9, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**63)  #: Of the first weights and the order.

    @model_validator(mode="after")
    def _in_pairs(self) -> "Training":
        if self.annotations and len(self.annotations) != len(self.questions):
            raise ValueError("needs one file of annotations per file of questions, in their order")
        return self


class McanSettings(ModelSettings):
    """An MCAN checkpoint, and how ``gaze train`` makes it."""

    implementation = "gaze_platform.models.mcan.model:McanModel"
    incidental: ClassVar[set[str]] = {"label", "train"}
    network = True
    version = 1
    libraries = ("torch",)
    shard_size = 1024
    precisions = ("bf16", "int8")
    uses_features = True

    kind: Literal["mcan"]
    checkpoint: StudyPath  #: From mcan-vqa, openvqa or ``gaze train``. No code is loaded.
    #: For other code's checkpoints: the folder of VQA's question files, or JSON of word: number.
    vocabulary: StudyPath | None = None
    answers: StudyPath | None = None  #: answer_dict.json, or JSON of answer: number.
    #: Needed for other code's checkpoints, unless they have the published widths. The default is 8.
    heads: int | None = Field(default=None, ge=1)
    train: Training | None = None

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> "McanSettings":
        heads = self.heads or PUBLISHED_HEADS
        if self.train and self.train.width % heads:
            raise ValueError(f"needs a train.width that is a multiple of its {heads} heads")
        return self

    def describe(self, ran: Mapping[str, Any], cite: Cite) -> str:
        pooled = ran["features"] and f", on features of {ran['features']} for each region"
        rounded = ", computed in bfloat16" if ran["precision"] == "bf16" else ""
        return f"the pooling attention of MCAN{cite('yu2019')} over the regions{pooled}{rounded}"

    def is_reference(self) -> bool:
        return True

    def files(self) -> list[Path]:
        words = [self.vocabulary] if self.vocabulary else []
        if self.vocabulary and self.vocabulary.is_dir():
            words = [path for name in VOCABULARY_FILES if (path := self.vocabulary / name).exists()]
        return [self.checkpoint, *words, *([self.answers] if self.answers else [])]
