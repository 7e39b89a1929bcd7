"""``look``: where a pretrained model looked in one picture, word by word. It needs no study."""

import io
import math
import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydantic import ValidationError

from gaze_platform.errors import GazeError, printable
from gaze_platform.models.attention import on_lattice
from gaze_platform.models.device import ONE_NETWORK, choose_device, holding
from gaze_platform.models.hub.families import family_of
from gaze_platform.models.hub.source import Source
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import HubSettings
from gaze_platform.stimuli.images import open_image

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS_ACROSS, _PANEL_INCHES, _PANEL_PX = 4, 3.0, 600


@dataclass(frozen=True)
class Look:
    """What ``look`` found. Each map is indexed [y, x], and covers exactly the picture."""

    #: For a classifier, its top class. None for a network that gives neither.
    answer: str | None
    #: Of the answer; or of the question, with ``tokens="question"``.
    words: list[str]
    #: One for each word, [words, rows, columns].
    maps: NDArray[np.float32] = field(repr=False)
    #: The mean over all the tokens, as a study would score it.
    map: NDArray[np.float32] = field(repr=False)
    #: Whether ``max_answer_tokens`` ended the answer.
    cut_off: bool
    question: str
    picture: Image.Image = field(repr=False)

    def plot(self) -> "Figure":
        """Draw the picture, the whole map, and each word's map if there are several."""
        from matplotlib import pyplot, rc_context

        from gaze_platform.report.drawing import PLAIN_TEXT, wrapped
        from gaze_platform.report.heat_figure import draw_scale, overlaid

        picture, several = self.picture.copy(), len(self.words) > 1
        picture.thumbnail((_PANEL_PX, _PANEL_PX))
        titles = ["all words", *self.words] if several else self.words or ["attention"]
        maps = (on_lattice(cells) for cells in [self.map, *self.maps][: len(titles)])
        panels = [picture, *(overlaid(picture, cells / (cells.mean() or 1)) for cells in maps)]
        across = min(len(panels), _PANELS_ACROSS)
        said = [self.question, (self.answer or "") + " …" * self.cut_off]
        lines = sum(wrapped(map(printable, filter(None, said)), 34 * across), list[str]())
        down, shape = math.ceil(len(panels) / across), min(picture.height / picture.width, 2)
        inches = across * _PANEL_INCHES, down * (_PANEL_INCHES * shape + 0.3) + len(lines) / 5 + 0.7
        with rc_context(PLAIN_TEXT):
            figure = pyplot.figure(figsize=inches, layout="constrained")
            figure.suptitle("\n".join(lines))
            for number, (title, panel) in enumerate(zip(["", *titles], panels, strict=True)):
                axes = figure.add_subplot(down, across, number + 1)
                axes.imshow(panel)
                axes.set_title(printable(title))
                axes.set_axis_off()
            draw_scale(figure.axes[(down - 1) * across].inset_axes((0.03, -0.09, 0.94, 0.05)))
        return figure


def look(
    model: Any, picture: Any, question: str = "", *, processor: Any = None, **settings: Any
) -> Look:
    """Run a pretrained model on one picture, and give its answer and a map for each word.

    ``model`` is a name on Hugging Face, a folder, or a loaded model. That needs its ``processor``,
    and the two may be given as a pair. ``picture`` is a path, a Pillow image or an array.
    ``settings`` are those of a ``hub`` model, and ``device`` and ``precision``. Here ``tokens`` is
    ``"answer"`` unless you say otherwise.
    """
    model, processor = model if isinstance(model, tuple | list) else (model, processor)
    named = isinstance(model, str | os.PathLike)
    if named != (processor is None):
        raise GazeError(
            "Give a model's name or folder alone, or a loaded model with its processor."
        )
    picture = _opened(picture)
    name = (model if isinstance(model, str) else Path(model)) if named else type(model).__name__
    try:
        compute = Compute(**{k: settings.pop(k) for k in ("device", "precision") if k in settings})
        chosen = HubSettings(**{"kind": "hub", "name": name, **settings})
    except ValidationError as error:
        faults = (f"{fault['loc'][0]}: {fault['msg']}." for fault in error.errors())
        raise GazeError(f"{' '.join(faults)} See the settings of a hub model.") from error
    choose_device(compute.device)  # which says so plainly if torch is missing
    from gaze_platform.models.hub.model import HubModel
    from gaze_platform.notebook.word_maps import Loaded, word_maps

    source = Source(chosen) if named else Loaded(model, processor)
    if "answer" in family_of(chosen, source.config).tokens:
        prompt = chosen.prompt or (None if question else "{question}")  # a description has words
        chosen = chosen.model_copy(update={"tokens": chosen.tokens or "answer", "prompt": prompt})
    held = source.borrowed() if isinstance(source, Loaded) else holding(compute.device)
    with ONE_NETWORK, held as device:
        network = HubModel(chosen, None, compute.model_copy(update={"device": device}), source)
        work = partial(word_maps, network, chosen, picture, question)
        [(said, words, maps)] = network.batches.attempt(work, count=1)
    answer, cut_off = (said.text, said.cut_off) if said else (None, False)
    return Look(answer, words, maps[1:], maps[0], cut_off, question, picture)


def _opened(picture: Any) -> Image.Image:
    """As a study would open it. One that is in memory goes through a TIFF, which holds any mode."""
    if isinstance(picture, str | os.PathLike):
        return open_image(Path(picture).expanduser())
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    file: Any = io.BytesIO()
    upright = ImageOps.exif_transpose(picture)
    (upright.convert("RGBA") if upright.has_transparency_data else upright).save(file, "TIFF")
    return open_image(file)
