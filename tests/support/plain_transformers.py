"""Each reading of attention from a network that is run whole, as transformers' manual says."""

from typing import NamedTuple

import torch
import transformers as hf

from tests.support.tiny_hub import without_video

GREEDY = {"max_new_tokens": 20, "output_scores": True, "return_dict_in_generate": True}


class Plain(NamedTuple):
    """``attention`` and its ``slopes`` are [layers, heads, queries, keys]."""

    attention: torch.Tensor
    slopes: torch.Tensor | None
    #: [layers, heads, keys]
    norms: torch.Tensor
    queries: slice
    #: The places of all of the picture's tokens.
    keys: torch.Tensor
    answer: str | None = None
    log_confidence: float | None = None

    def heads(self, reading):
        """[layers, heads, picture's tokens]"""
        weights = self.attention
        if reading == "value-weighted":
            weights = weights * self.norms[:, :, None]
        elif reading == "gradient":
            weights = (weights * self.slopes).clamp(min=0)
        return weights[:, :, self.queries].mean(dim=2)[..., self.keys].detach()

    def rollout(self):
        flow = same = torch.eye(self.attention.shape[-1])
        for layer in self.attention:
            flow = (layer.mean(dim=0) + same) / 2 @ flow
        return flow[self.queries].mean(dim=0)[self.keys].detach()


def _plain(layers, score, norms, *rest):
    slopes = None if score is None else torch.cat(torch.autograd.grad(score, layers))
    return Plain(torch.cat(layers), slopes, torch.stack(norms), *rest)


def _said(scorer, processor, output):
    steps = scorer.compute_transition_scores(output.sequences, output.scores, normalize_logits=True)
    answer = processor.decode(output.sequences[0, -steps.shape[1] :], skip_special_tokens=True)
    return answer.strip(), steps.sum().item()


def _value_norms(network, ending):
    """A list that gets [heads, keys] from each module with such a name, as it runs."""
    norms = []

    def keep(module, inputs, values):
        size = getattr(network.config.get_text_config(), "head_dim", None) or 4
        lengths = values[0].unflatten(1, (-1, size)).norm(dim=-1).T
        norms.append(lengths.repeat_interleave(4 // len(lengths), dim=0))

    for name, module in network.named_modules():
        if name.endswith(ending):
            module.register_forward_hook(keep)
    return norms


def language_model(folder, picture, question, **options):
    config = hf.AutoConfig.from_pretrained(folder)
    name = config.architectures[0].replace("ForConditionalGeneration", "Processor")
    processor = without_video(name.replace("SmolVLM", "Idefics3")).from_pretrained(folder)
    network = hf.AutoModelForImageTextToText.from_pretrained(folder, attn_implementation="eager")
    text = f"<s> <image> {question} is"
    inputs = processor(text=text, images=[picture], return_tensors="pt", **options)
    said = _said(network, processor, network.generate(**inputs, **GREEDY))
    norms = _value_norms(network.get_decoder(), "v_proj")
    output = network(**inputs, output_attentions=True)
    keys = torch.where(inputs.input_ids[0] == config.image_token_id)[0]
    score = output.logits[0, -1].max()
    return _plain(output.attentions, score, norms, slice(-1, None), keys, *said)


def blip(folder, picture, question):
    processor = hf.AutoProcessor.from_pretrained(folder)
    network = hf.BlipForQuestionAnswering.from_pretrained(folder)
    inputs = processor(picture, question, return_tensors="pt")
    said = _said(network.text_decoder, processor, network.generate(**inputs, **GREEDY))
    norms = _value_norms(network.text_encoder, "crossattention.self.value")
    patches = network.vision_model(inputs.pixel_values)[0]
    asked = network.text_encoder(
        inputs.input_ids, encoder_hidden_states=patches, output_attentions=True
    )
    start = torch.tensor([[network.decoder_start_token_id]])
    score = network.text_decoder(start, encoder_hidden_states=asked[0]).logits.max()
    return _plain(asked.cross_attentions, score, norms, slice(None), torch.arange(1, 17), *said)


def tower(folder, picture, kind):
    """The picture must already have the network's size."""
    network = getattr(hf, kind).from_pretrained(folder, attn_implementation="eager")
    network = getattr(network, "vision_model", network)
    process = hf.BitImageProcessorPil.from_pretrained(folder, do_resize=False)
    norms = _value_norms(network, "v_proj")
    output = network(**process(picture, return_tensors="pt"), output_attentions=True)
    score = output.logits.max() if "logits" in output else None
    queries = slice(None) if kind == "SiglipModel" else slice(1)
    return _plain(output.attentions, score, norms, queries, torch.arange(-16, 0))
