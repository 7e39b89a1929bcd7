"""A PyTorch model of your own. Copy this file into a study, and add to its study.toml:

    [models.mine]
    kind = "python"
    path = "own_model.py"
    frame = "stretch"

The network here stands in for yours. It looks for the colour that a question names.
"""

import re

import numpy as np
import torch
from PIL import Image

COLOURS = {"red": (0.9, 0.1, 0.1), "green": (0.1, 0.7, 0.2), "blue": (0.1, 0.3, 0.9)}


class Model:
    def __init__(self, device: str, cells: int = 24) -> None:
        """Called once. Load your weights here; ``cells`` can be set in [models.mine.options]."""
        self.device = device
        self.network = torch.nn.AdaptiveAvgPool2d(cells).to(device).eval()

    @torch.no_grad()
    def predict(self, image: Image.Image, question: str, boxes: np.ndarray) -> dict:
        """Called for each question. Every key of the result is optional."""
        named = [word for word in re.findall(r"\w+", question.lower()) if word in COLOURS]
        if not named:
            return {}  # no attention: the question is listed as unscored
        pixels = torch.tensor(np.asarray(image)).permute(2, 0, 1) / 255  # [3, height, width]
        patches = self.network(pixels.to(self.device))
        colour = torch.tensor(COLOURS[named[0]], device=self.device)
        match = torch.exp(-10 * (patches - colour[:, None, None]).square().sum(dim=0))
        best = float(match.max())
        return {
            "map": match,  # [rows, columns] over the whole image; or "weights", one per box
            "answer": "yes" if best > 0.5 else "no",
            "confidence": max(best, 1 - best),
        }
