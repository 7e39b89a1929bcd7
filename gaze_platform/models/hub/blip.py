"""BLIP for question answering (Li et al. 2022), whose question encoder attends to the picture."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from gaze_platform.models.hub.architecture import Prompt, Said, Shown, Trace, WithQuestion, padded
from gaze_platform.models.hub.picture_only import patches_of
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import Attended, for_gradient
from gaze_platform.settings.hub import HubSettings

_Seen = dict[Shown, Tensor]


class Blip(WithQuestion):
    """The map is the cross-attention of all the prompt's tokens. The answer's see no picture."""

    def __init__(self, source: Source, settings: HubSettings, load: Callable[..., Any]) -> None:
        super().__init__(source, settings, "{question}")
        self.network = load()
        self._text = self.network.config.text_config
        self.last_tokens, self.layer_count = [self._text.sep_token_id], self._text.num_hidden_layers
        self.described["whose"] = "all the tokens of the prompt"

    def spelled(self, tokens: Sequence[int]) -> str:
        """Without the tokenizer's spaces around punctuation: ``man ' s`` matches no answer."""
        inside = r"(?<=\w) ['-] (?=\w)|(?<=\d) ?[:.,] (?=\d)"
        return re.sub(inside, lambda mark: mark[0].strip(), super().spelled(tokens))

    def prompts(self, picture: Image.Image, questions: Mapping[str, str]) -> list[Prompt]:
        made = self.processor.image_processor(picture, do_center_crop=False, return_tensors="pt")
        *_, height, width = made.pixel_values.shape
        patch = self.network.config.vision_config.patch_size
        shown = Shown(dict(made), patches_of((width, height), patch, first=1))
        *texts, neutral = self.tokenizer([*map(self.text, [*questions.values(), ""])]).input_ids
        self.require_room(questions, [len(tokens) for tokens in texts])
        usual = Prompt(shown, neutral, list(range(len(neutral))))
        return [Prompt(shown, tokens, list(range(len(tokens))), usual) for tokens in texts]

    @torch.no_grad()
    def see(self, prompts: Sequence[Prompt], all_queries: bool) -> _Seen:
        pictures = dict.fromkeys(prompt.shown for prompt in prompts)
        pixels = torch.cat([shown.inputs["pixel_values"] for shown in pictures])
        states = self.network.vision_model(pixels.to(self.network.device, self.network.dtype))
        return dict(zip(pictures, states.last_hidden_state, strict=True))

    def answer(
        self, seen: _Seen, prompts: Sequence[Prompt], given: Sequence[list[int]] = ()
    ) -> list[Said]:
        feed = self._ask(seen, prompts)
        first = feed([self._text.bos_token_id] * len(prompts))
        return self.decode(first, feed, [[]] * len(prompts), given)

    def trace(self, seen: _Seen, prompts: Sequence[Prompt], answers: Sequence[list[int]]) -> Trace:
        with self._cross_attention() as layers:
            feed = self._ask(seen, prompts)
        last = torch.tensor([len(p.tokens) - 1 for p in prompts], device=self.network.device)
        places = {"question": [prompt.question for prompt in prompts]}
        trace = Trace([[own] for own in layers], [p.shown.layout for p in prompts], places, last)
        if torch.is_grad_enabled():
            trace.chosen = feed([self._text.bos_token_id] * len(prompts)).amax(-1, keepdim=True)
        return trace

    def _ask(self, seen: _Seen, prompts: Sequence[Prompt]) -> Callable[[list[int]], Tensor]:
        """Encode the questions. The result takes each answer's next token, and gives logits."""
        ids = padded([prompt.tokens for prompt in prompts]).to(self.network.device)
        mask = padded([[1] * len(prompt.tokens) for prompt in prompts]).to(ids.device)
        patches = torch.stack([seen[prompt.shown] for prompt in prompts])
        encoded = self.network.text_encoder(ids, mask, encoder_hidden_states=patches)
        lengths, answers = mask.sum(dim=1), list[list[int]]()

        def feed(tokens: list[int]) -> Tensor:
            # The decoder would attend to padding, whatever the mask. So each length goes alone.
            answers.append(tokens)
            each = [
                self.network.text_decoder(
                    input_ids=ids.new_tensor(answers).T[lengths == length],
                    encoder_hidden_states=encoded.last_hidden_state[lengths == length, :length],
                    use_cache=False,
                ).logits[:, -1]
                for length in lengths.unique().tolist()
            ]
            return torch.cat(each)[lengths.argsort(stable=True).argsort()]

        return feed

    @contextmanager
    def _cross_attention(self) -> Iterator[list[Attended]]:
        """BLIP computes its attention itself, so hooks take the place of the tap."""
        layers: list[Attended] = []
        projected: dict[str, Tensor] = {}

        def keep(name: str, module: Any, inputs: Any, output: Tensor) -> None:
            projected[name] = output.detach()

        def add(block: Any, inputs: Any, output: Any) -> None:
            size = block.attention_head_size
            query, key, value = (
                projected[name].unflatten(2, (-1, size)).transpose(1, 2)
                for name in ("query", "key", "value")
            )
            layers.append(Attended(query, key, value, size**-0.5, output=for_gradient(output[0])))

        with ExitStack() as hooks:
            for layer in self.network.text_encoder.encoder.layer:
                block = layer.crossattention.self
                hooks.enter_context(block.register_forward_hook(add))
                for name in ("query", "key", "value"):
                    hooks.enter_context(
                        getattr(block, name).register_forward_hook(partial(keep, name))
                    )
            yield layers
