"""The attribution methods: the ways to turn a network's pass over a picture into a map.

Each has a record here, and a function in ``models/hub/attribution.py``.
"""

from typing import Literal, NamedTuple

#: What a network must have for a method.
Need = Literal["attention", "self-attention", "question", "answer", "convolutions"]


class Paper(NamedTuple):
    """A conference paper, under the key and the label by which a methods text cites it."""

    key: str
    label: str
    author: str
    title: str
    booktitle: str
    pages: str
    year: str


class Attribution(NamedTuple):
    """One value of a ``hub`` model's setting ``attention``."""

    #: Its name in ``models/hub/attribution.py``.
    function: str
    #: What the methods text calls its map.
    wording: str
    needs: tuple[Need, ...] = ("attention",)
    paper: Paper | None = None
    #: Whether it gives a map for each layer and head, so that it can be scanned.
    per_head: bool = True
    #: Whether the pass must record gradients, or the queries of the picture's own tokens.
    gradients: bool = False
    all_queries: bool = False
    #: The method in whose maps attention sinks are looked for. None if it is meant to be sharp.
    sinks_in: str | None = None


METHODS = {
    "value-weighted": Attribution(
        "value_weighted",
        "the value-weighted attention",
        sinks_in="value-weighted",
        paper=Paper(
            "kobayashi2020",
            "Kobayashi et al., 2020",
            "Kobayashi, Goro and Kuribayashi, Tatsuki and Yokoi, Sho and Inui, Kentaro",
            "Attention is Not Only a Weight: Analyzing Transformers with Vector Norms",
            "Proceedings of EMNLP",
            "7057–7075",
            "2020",
        ),
    ),
    "raw": Attribution("raw", "the raw attention", sinks_in="raw"),
    "rollout": Attribution(
        "rollout",
        "the attention rollout",
        ("attention", "self-attention"),
        per_head=False,
        all_queries=True,
        sinks_in="raw",
        paper=Paper(
            "abnar2020",
            "Abnar and Zuidema, 2020",
            "Abnar, Samira and Zuidema, Willem",
            "Quantifying Attention Flow in Transformers",
            "Proceedings of ACL",
            "4190–4197",
            "2020",
        ),
    ),
    "gradient": Attribution(
        "gradient",
        "the positive part of the gradient times the attention",
        ("attention", "answer"),
        gradients=True,
        paper=Paper(
            "chefer2021",
            "Chefer et al., 2021",
            "Chefer, Hila and Gur, Shir and Wolf, Lior",
            "Generic Attention-Model Explainability for Interpreting Bi-Modal and Encoder-Decoder "
            "Transformers",
            "Proceedings of ICCV",
            "397–406",
            "2021",
        ),
    ),
    "relative": Attribution(
        "relative",
        "the attention, relative to that under a neutral prompt,",
        ("attention", "question"),
    ),
    "grad-cam": Attribution(
        "grad_cam",
        "the top class’s Grad-CAM",
        ("convolutions",),
        per_head=False,
        gradients=True,
        paper=Paper(
            "selvaraju2017",
            "Selvaraju et al., 2017",
            "Selvaraju, Ramprasaath R. and Cogswell, Michael and Das, Abhishek and others",
            "Grad-CAM: Visual Explanations from Deep Networks via Gradient-Based Localization",
            "Proceedings of ICCV",
            "618–626",
            "2017",
        ),
    ),
}
