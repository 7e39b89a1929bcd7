"""Reading a map and an answer from a network while it runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from gaze_platform.models.hub.architecture import Asked, Layer

MAX_ANSWER_TOKENS = 20


def read(asked: Asked, layers: list[Layer], weighted: bool) -> tuple[Tensor, Tensor, float]:
    """The attention per cell, the answer's tokens, and the probability of that whole answer.

    Attention is the mean over layers, heads and queries. If ``weighted``, each head's attention
    to a cell is first multiplied by the length of its value vector there (after Kobayashi et al.
    2020): heads rest on cells with near-empty values, and take nothing from them.
    """
    with _first_pass(layers, asked) as (attention, norms):
        generated = asked.generate(
            max_new_tokens=MAX_ANSWER_TOKENS,
            do_sample=False,
            num_beams=1,
            output_logits=True,
            return_dict_in_generate=True,
        )
    per_head = torch.stack(list(attention.values()))  # [layers, heads, cells]
    if weighted:
        lengths = torch.stack(list(norms.values()))
        # Neighbouring heads may share one set of values.
        per_head *= lengths.repeat_interleave(per_head.shape[1] // lengths.shape[1], dim=1)

    log_probabilities = torch.cat(generated.logits).float().log_softmax(dim=-1)
    tokens = generated.sequences[0, -len(log_probabilities) :]
    confidence = log_probabilities.gather(1, tokens[:, None]).sum().exp()
    return per_head.mean(dim=(0, 1)).cpu(), tokens.cpu(), float(confidence)


@contextmanager
def _first_pass(
    layers: list[Layer], asked: Asked
) -> Iterator[tuple[dict[int, Tensor], dict[int, Tensor]]]:
    """Each layer's attention and value norms, [heads, cells], from the first time that it runs.

    They are cut down as they appear: whole, a large model's attention takes gigabytes.
    """
    attention: dict[int, Tensor] = {}
    norms: dict[int, Tensor] = {}

    def keep_attention(number: int, module: Any, inputs: Any, output: Any) -> None:
        if number not in attention:
            attention[number] = output[1][0, :, asked.queries].float().mean(dim=1)[:, asked.keys]

    def keep_norms(number: int, module: Any, inputs: Any, output: Tensor) -> None:
        if number not in norms:
            values = output[0, asked.keys].float().unflatten(1, (layers[number].value_heads, -1))
            norms[number] = values.norm(dim=-1).T

    with ExitStack() as hooks:
        for number, layer in enumerate(layers):
            for module, keep in ((layer.attention, keep_attention), (layer.values, keep_norms)):
                hooks.enter_context(module.register_forward_hook(partial(keep, number)))
        yield attention, norms
