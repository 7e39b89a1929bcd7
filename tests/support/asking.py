"""Pictures to show a model, and asking it about them without a study."""

import numpy as np
import pandas as pd
from PIL import ExifTags, Image

from gaze_platform.models.attention import on_lattice
from gaze_platform.models.base import load_model
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import HubSettings
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.regions import StimulusFiles

FORMS = ("plain", "grey", "16-bit", "palette", "transparent", "rotated", "mirrored")


def save_picture(path, box, size=(480, 160), form="plain"):
    """A black box on white, as the recorder shows it, stored in one of ``FORMS``."""
    picture, exif = Image.new("L", size, "white"), Image.Exif()
    picture.paste(0, box)
    if form == "16-bit":
        picture = Image.fromarray(np.asarray(picture).astype(np.uint16) * 257)
    elif form == "transparent":  # black all over, but only the box is opaque
        picture = Image.merge("LA", [Image.new("L", size), picture.point(lambda grey: 255 - grey)])
    elif form != "grey":
        picture = picture.convert("P" if form == "palette" else "RGB")
    turns = {"rotated": (6, "ROTATE_90"), "mirrored": (2, "FLIP_LEFT_RIGHT")}
    if form in turns:
        exif[ExifTags.Base.Orientation], turn = turns[form]
        picture = picture.transpose(Image.Transpose[turn])
    picture.save(path, exif=exif)
    return path


def stimuli(images, regions="grid:4x2"):
    return StimulusFiles(Stimuli(questions="none", images=images, regions=regions), images)


def hub_model(name, images, precision="float32", device="cpu", **settings):
    compute = Compute(device=device, precision=precision)
    return load_model(HubSettings(kind="hub", name=name, **settings), stimuli(images), compute)


def ask(model, *questions, image="wide"):
    """The predictions for questions about one image; their ids are q0, q1 and so on."""
    ids = [f"q{number}" for number in range(len(questions))]
    table = pd.DataFrame({"question_id": ids, "image_id": image, "question": questions})
    return list(model.predict(table))


def share_in(cells, left, top, right, bottom):
    """The share of a map inside a box that is given in shares of the picture."""
    values = on_lattice(cells)
    rows, columns = (slice(int(a * 256), int(b * 256)) for a, b in ((top, bottom), (left, right)))
    return values[rows, columns].sum() / values.sum()
