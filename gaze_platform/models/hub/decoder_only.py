"""Language models that get the picture as tokens in their prompt.

One pass runs over the pictures. The answers are written from a copy of its cache, all in step. A
last pass over the questions and answers, from another copy, gives the attention.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from inspect import signature
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gaze_platform.models.hub.architecture import Prompt, Said, Shown, Trace, padded
from gaze_platform.models.hub.chat import Chat, joined
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import Attended, listening, tap
from gaze_platform.settings.hub import HubSettings


class _Past(NamedTuple):
    """What a batch's next tokens go on from."""

    cache: Any
    #: [batch, tokens]: 0 for padding.
    mask: Tensor
    #: Of the next token, [..., batch, 1].
    position: Tensor
    #: [batch, kept, vocabulary]
    logits: Tensor


class _Seen(NamedTuple):
    rows: dict[Shown, int]
    past: _Past
    #: Empty, unless a method needs the attention of this pass.
    layers: list[Attended]


class DecoderOnly(Chat):
    """Any that passes the test of ``Chat``."""

    def __init__(self, source: Source, settings: HubSettings, load: Callable[..., Any]) -> None:
        super().__init__(source, settings)
        self._transformers, self.network = source.transformers, load()
        tap(self.network.get_decoder())
        last = self.network.generation_config.eos_token_id
        self.last_tokens = last if isinstance(last, list) else [last]
        text = self.network.config.get_text_config()
        kinds = getattr(text, "layer_types", None) or ["attention"] * text.num_hidden_layers
        self.layer_count = sum("attention" in kind and "linear" not in kind for kind in kinds)
        # Padding inside a prompt would narrow a sliding window, and enter a recurrent state.
        own = self._transformers.DynamicCache(config=self.network.config).layers
        self._allows_gaps = all(type(layer) is self._transformers.DynamicLayer for layer in own)

    def see(self, prompts: Sequence[Prompt], all_queries: bool) -> _Seen:
        rows = {shown: row for row, shown in enumerate(dict.fromkeys(p.shown for p in prompts))}
        inputs = joined([shown.inputs for shown in rows], self.network.device, self.network.dtype)
        position = inputs.pop("next_position")
        cache = self._transformers.DynamicCache(config=self.network.config)
        # A sliding layer keeps all its keys, so that they keep their places. Its mask hides them.
        for number, layer in enumerate(cache.layers):
            if getattr(layer, "is_sliding", False):
                cache.layers[number] = self._transformers.DynamicLayer()
        # Where the pass is shared, it holds no query whose gradient is wanted.
        gradients = torch.is_grad_enabled() and not self.shares
        with listening(all_queries or not self.shares) as layers, torch.set_grad_enabled(gradients):
            logits = self._logits(cache, 1, **inputs)
        return _Seen(rows, _Past(cache, inputs["attention_mask"], position, logits), layers)

    def answer(
        self, seen: _Seen, prompts: Sequence[Prompt], given: Sequence[list[int]] = ()
    ) -> list[Said]:
        past, _ = self._fork(seen, prompts)
        texts = [prompt.tokens * self.shares for prompt in prompts]
        together = (max if self._allows_gaps else min)(map(len, texts))
        if together:
            past = self._go_on(past, [tokens[:together] for tokens in texts], "left")

        def feed(tokens: list[int]) -> Tensor:
            nonlocal past
            past = self._go_on(past, [[token] for token in tokens], "left")
            return past.logits[:, -1]

        return self.decode(past.logits[:, -1], feed, [own[together:] for own in texts], given)

    def trace(self, seen: _Seen, prompts: Sequence[Prompt], answers: Sequence[list[int]]) -> Trace:
        start, rows = self._fork(seen, prompts)
        width, lengths = start.mask.shape[1], start.mask.sum(dim=1).tolist()
        # The token that ends an answer is no part of it, and the one before that chooses nothing.
        fed = [own[: -1 - (own[-1] in self.last_tokens)] if own else [] for own in answers]
        texts = [p.tokens * self.shares + own for p, own in zip(prompts, fed, strict=True)]
        passes = [[layer.of(rows) for layer in seen.layers] if self.shares else seen.layers]
        logits, gradients = start.logits, torch.is_grad_enabled()
        if any(texts):
            # A recurrent layer would overwrite its state, which only the gradient still needs.
            start.cache.update_recurrent_state = lambda state, *_, **__: state
            with listening() as layers:
                more = self._go_on(start, texts, "right", keep=0 if gradients else 1).logits
            passes, logits = [*passes, layers], torch.cat([logits, more], dim=1)
        ends = [width + len(prompt.tokens) * self.shares for prompt in prompts]
        places = {
            "last": [[end - 1] for end in ends],
            "question": [
                [end - len(p.tokens) + at for at in p.question] or [end - 1]
                for p, end in zip(prompts, ends, strict=True)
            ],
            "answer": [
                list(range(end - 1, end + len(own))) for end, own in zip(ends, fed, strict=True)
            ],
        }
        layouts = [
            p.shown.layout._replace(keys=p.shown.layout.keys + width - length)
            for p, length in zip(prompts, lengths, strict=True)
        ]
        last, chosen = torch.tensor(ends, device=rows.device) - 1, None
        if gradients:
            steps = padded(places["answer"]).to(logits.device) - (width - 1)
            chosen = logits.amax(dim=-1).gather(1, steps.clamp(min=0))
        by_layer = list(zip(*filter(None, passes), strict=True))
        return Trace(by_layer, layouts, places, last, chosen)

    def _fork(self, seen: _Seen, prompts: Sequence[Prompt]) -> tuple[_Past, Tensor]:
        """A copy of the pictures' past, with a row for each prompt; and which row each one was."""
        cache, mask, position, logits = seen.past
        rows = torch.tensor([seen.rows[prompt.shown] for prompt in prompts], device=mask.device)
        # Reordering makes new keys and values anyway, so those are not copied first.
        large = [
            getattr(layer, name, None) for layer in cache.layers for name in ("keys", "values")
        ]
        cache = deepcopy(cache, {id(tensor): tensor for tensor in large})
        cache.reorder_cache(rows)
        return _Past(
            cache, mask[rows], position[..., rows, :], logits[rows.to(logits.device)]
        ), rows

    def _go_on(self, past: _Past, tokens: list[list[int]], side: str, keep: int = 1) -> _Past:
        """After more tokens, which are padded on one ``side``. It changes the past's cache."""
        ids = padded(tokens, side).to(past.mask.device)
        # Padding on the right comes after all that is read, and so needs no mask.
        real = padded([[1] * len(own) for own in tokens], side).to(ids.device) | (side == "right")
        mask, positions = torch.cat([past.mask, real], dim=1), past.position + real.cumsum(1) - 1
        logits = self._logits(
            past.cache, keep, input_ids=ids, attention_mask=mask, position_ids=positions
        )
        return _Past(past.cache, mask, positions[..., -1:] + 1, logits)

    def _logits(self, cache: Any, keep: int, **inputs: Tensor) -> Tensor:
        renamed = "cache" in signature(self.network.forward).parameters  # in later releases
        inputs["cache" if renamed else "past_key_values"] = cache
        return self.network(**inputs, use_cache=True, logits_to_keep=keep).logits
