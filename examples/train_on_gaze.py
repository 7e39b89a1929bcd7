"""Trains a small network on four folds of a set's gaze, and scores it on the fifth.

python examples/train_on_gaze.py [SET or STUDY]
"""

import sys

import numpy as np
import torch
from PIL import Image
from torch import nn

import gaze_platform as gp


def main(source: str = "osie-100", epochs: int = 20) -> None:
    torch.manual_seed(0)
    scorer = gp.Scorer(source)
    pictures = [Image.open(p).convert("RGB").resize((128, 128)) for p in scorer.questions.picture]
    pixels = torch.tensor(np.stack(pictures)).permute(0, 3, 1, 2) / 127.5 - 1
    gaze = torch.tensor(scorer.gaze).float().flatten(1)
    held_out = scorer.folds == 4
    ids = scorer.questions.question_id[held_out]

    network = nn.Sequential(  # from [3, 128, 128] to the logits of 32 × 32 cells
        *(nn.Conv2d(3, 16, 5, stride=2, padding=2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 5, stride=2, padding=2), nn.ReLU()),
        *(nn.Conv2d(32, 1, 5, padding=2), nn.Flatten()),
    )
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    training = torch.tensor(np.flatnonzero(~held_out))
    for epoch in range(1, epochs + 1):
        for batch in training[torch.randperm(len(training))].split(8):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(pixels[batch]), gaze[batch]).backward()
            optimizer.step()
        if epoch % 5 == 0:
            maps = network(pixels[held_out]).softmax(1).view(-1, 32, 32)
            bits = scorer(dict(zip(ids, maps, strict=True)), frame="stretch")
            print(f"Epoch {epoch}", bits[["bits", "bits_low", "bits_high"]].round(2), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:2])
