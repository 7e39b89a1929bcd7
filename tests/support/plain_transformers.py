"""Each attribution method, from a network that is run whole with eager attention."""

from typing import NamedTuple

import torch
import transformers as hf

from tests.support.tiny_hub import without_video

GREEDY = {"max_new_tokens": 20, "output_scores": True, "return_dict_in_generate": True}


class Plain(NamedTuple):
    #: Each layer's, [1, heads, queries, keys].
    attention: tuple[torch.Tensor, ...]
    #: Each layer's lengths of its value vectors, [heads, keys].
    norms: list[torch.Tensor]
    #: By the values of ``tokens``: each query's position, and the logit whose gradient it gets.
    queries: dict[str, list[tuple[int, torch.Tensor | None]]]
    #: The places of all of the picture's tokens.
    keys: torch.Tensor
    answer: str | None = None
    log_confidence: float | None = None

    def heads(self, method, tokens):
        """[layers, heads, picture's tokens]"""
        attention, each = torch.cat(self.attention), []
        for place, logit in self.queries[tokens]:
            weights = attention[:, :, place]
            if method == "value-weighted":
                weights = weights * torch.stack(self.norms)
            elif method == "gradient":
                slopes = torch.cat(torch.autograd.grad(logit, self.attention, retain_graph=True))
                weights = (weights * slopes[:, :, place]).clamp(min=0)
            elif method == "rollout":
                flow = same = torch.eye(attention.shape[-1])
                for layer in attention:
                    flow = (layer.mean(dim=0) + same) / 2 @ flow
                weights = flow[None, None, place]
            each.append(weights[..., self.keys])
        return torch.stack(each).mean(dim=0).detach()


def _said(scorer, processor, output):
    steps = scorer.compute_transition_scores(output.sequences, output.scores, normalize_logits=True)
    answer = processor.decode(output.sequences[0, -steps.shape[1] :], skip_special_tokens=True)
    return answer.strip(), steps.sum().item()


def _value_norms(network, ending, heads=4):
    """A list that gets [heads, keys] from each module with such a name, as it runs."""
    norms = []

    def keep(module, inputs, values):
        size = getattr(network.config.get_text_config(), "head_dim", None) or 4
        lengths = values[0].unflatten(1, (-1, size)).norm(dim=-1).T
        norms.append(lengths.repeat_interleave(heads // len(lengths), dim=0))

    for name, module in network.named_modules():
        if name.endswith(ending):
            module.register_forward_hook(keep)
    return norms


def processor_of(folder):
    name = hf.ProcessorMixin.get_processor_dict(folder)[0]["processor_class"]
    images = hf.AutoImageProcessor.from_pretrained(folder, backend="pil")
    return without_video(name).from_pretrained(folder, image_processor=images)


def language_model(folder, picture, question, **options):
    """The prompt is the question, and then the word "no"."""
    processor = processor_of(folder)
    network = hf.AutoModelForImageTextToText.from_pretrained(folder, attn_implementation="eager")
    text = f"<image>{question} no"
    if processor.chat_template:
        content = [{"type": "image"}, {"type": "text", "text": f"{question} no"}]
        text = processor.apply_chat_template([{"role": "user", "content": content}])
    inputs = processor(text=text, images=[picture], return_tensors="pt", **options)
    inputs.pop("labels", None)
    generated = network.generate(**inputs, **GREEDY)
    last, ids = inputs.input_ids.shape[1] - 1, generated.sequences
    keys = torch.where(inputs.input_ids[0] == network.config.image_token_id)[0]
    # For PaliGemma, the type 1 marks an answer, which attends only backwards.
    for name in [name for name in inputs if "token_type" in name or name == "attention_mask"]:
        value = name == "attention_mask" or not processor.chat_template
        inputs[name] = torch.nn.functional.pad(inputs[name], (0, 20), value=value)
        inputs[name] = inputs[name][:, : ids.shape[1] - 1]
    norms = _value_norms(network.get_decoder(), "v_proj")
    output = network(
        **{**inputs, "input_ids": ids[:, :-1]}, output_attentions=True, use_cache=False
    )
    chosen = output.logits[0].amax(dim=-1)
    end = last - bool(processor.chat_template)  # whose last word is "is"
    words = len(processor.tokenizer.tokenize(question))
    ended = ids[0, -1] == processor.tokenizer.eos_token_id
    queries = {
        "last": [(last, chosen[last])],
        "question": [(at, chosen[last]) for at in range(end - words, end)],
        "answer": [(at, chosen[at]) for at in range(last, max(last + 1, len(chosen) - int(ended)))],
    }
    attention = tuple(layer for layer in output.attentions if layer is not None)
    return Plain(attention, norms, queries, keys, *_said(network, processor, generated))


def blip(folder, picture, question):
    processor = processor_of(folder)
    network = hf.BlipForQuestionAnswering.from_pretrained(folder)
    inputs = processor(picture, f"{question} no", return_tensors="pt")
    said = _said(network.text_decoder, processor, network.generate(**inputs, **GREEDY))
    norms = _value_norms(network.text_encoder, "crossattention.self.value")
    patches = network.vision_model(inputs.pixel_values)[0]
    asked = network.text_encoder(
        inputs.input_ids, encoder_hidden_states=patches, output_attentions=True
    )
    start = torch.tensor([[network.decoder_start_token_id]])
    score = network.text_decoder(start, encoder_hidden_states=asked[0]).logits.max()
    queries = {"question": [(at, score) for at in range(inputs.input_ids.shape[1])]}
    return Plain(asked.cross_attentions, norms, queries, torch.arange(1, 17), *said)


def _whole(folder, picture, **options):
    """A network that gets no question, and its input. The picture must already have its size."""
    kind = getattr(hf, hf.AutoConfig.from_pretrained(folder).architectures[0])
    process = hf.AutoImageProcessor.from_pretrained(folder, backend="pil")
    pixels = process(picture, do_resize=False, do_center_crop=False, return_tensors="pt")
    return kind.from_pretrained(folder, **options), pixels


def tower(folder, picture):
    network, pixels = _whole(folder, picture, attn_implementation="eager")
    network = getattr(network, "vision_model", network)
    norms = _value_norms(network, "v_proj")
    output = network(**pixels, output_attentions=True)
    score = output.logits.max() if "logits" in output else None
    count = 16 if output.attentions[0].shape[-1] == 16 else 1  # where there is no class token
    queries = {None: [(at, score) for at in range(count)]}
    return Plain(output.attentions, norms, queries, torch.arange(-16, 0))


def grad_cam(folder, picture):
    """The map, and the top class."""
    (network, pixels), stages = _whole(folder, picture), []
    network.base_model.register_forward_hook(lambda *io: stages.append(io[2].last_hidden_state))
    logits = network(**pixels).logits
    stages[0].retain_grad()
    logits.max().backward()
    weighted = torch.einsum("cyx,c->yx", stages[0][0], stages[0].grad[0].mean(dim=(1, 2)))
    return weighted.relu().detach().numpy(), network.config.id2label[int(logits.argmax())]
