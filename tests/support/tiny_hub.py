"""Tiny random networks of the real architectures, saved as folders."""

WORDS = ["what", "where", "is", "it", "red", "yes", "no", "two", "[", "]", "<", ">", "sep"]
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 4}
#: White is 0 to these networks.
COLOURS = {"image_mean": [1.0] * 3, "image_std": [0.5] * 3}
CHAT = "<s> <image> {{ messages[0].content[1].text }} is"
WINDOWED = ["full_attention", "sliding_attention", "full_attention"]


def save_blip(folder):
    import transformers as hf

    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[DEC]", *WORDS]
    tokenizer = hf.BertTokenizer(vocab={name: n for n, name in enumerate(names)})
    text = {"vocab_size": len(names), "bos_token_id": 5, "sep_token_id": 3, "eos_token_id": 3}
    config = hf.BlipConfig(
        text_config={**_text(64), **text, "encoder_hidden_size": 16},
        vision_config=_vision(32),
    )
    images = hf.BlipImageProcessorPil(size={"height": 32, "width": 32}, **COLOURS)
    return _save(folder, hf.BlipForQuestionAnswering, config, hf.BlipProcessor(images, tokenizer))


def save_smolvlm(folder, side=64, family="Idefics3"):
    import transformers as hf

    tokenizer = _tokenizer()
    kind = getattr(hf, f"{family}ForConditionalGeneration")
    config = kind.config_class(**_decoder(tokenizer), vision_config=_vision(side), scale_factor=2)
    images = hf.Idefics3ImageProcessorPil(
        size={"longest_edge": 4 * side}, max_image_size={"longest_edge": side}, **COLOURS
    )
    processor = hf.Idefics3Processor(images, tokenizer, image_seq_len=16, chat_template=CHAT)
    return _save(folder, kind, config, processor)


def save_smolvlm2(folder):
    return save_smolvlm(folder, family="SmolVLM")


def save_idefics2(folder):
    """Its tokens are a resampler's, each of which looks at the whole picture."""
    import transformers as hf

    tokenizer = _tokenizer()
    resampler = {"hidden_size": 16, "resampler_n_latents": 4, "resampler_depth": 1}
    config = hf.Idefics2Config(
        **_decoder(tokenizer), vision_config=_vision(32), perceiver_config=resampler
    )
    images = hf.Idefics2ImageProcessorPil(size={"shortest_edge": 16, "longest_edge": 32})
    processor = hf.Idefics2Processor(images, tokenizer, 4, CHAT)
    return _save(folder, hf.Idefics2ForConditionalGeneration, config, processor)


def save_llava(folder, shortest_edge=32, pad=False, family="Llava", **options):
    import transformers as hf

    tokenizer = _tokenizer()
    kind = getattr(hf, f"{family}ForConditionalGeneration")
    config = kind.config_class(**_decoder(tokenizer), vision_config=_vision(32), **options)
    images = hf.LlavaImageProcessorPil(
        size={"shortest_edge": shortest_edge}, crop_size=32, do_pad=pad, **COLOURS
    )
    processor = hf.LlavaProcessor(
        images,
        tokenizer,
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=CHAT,
    )
    return _save(folder, kind, config, processor)


def save_llava_next(folder):
    import transformers as hf

    tokenizer, canvases = _tokenizer(), [[32, 64], [64, 96], [96, 64]]
    config = hf.LlavaNextConfig(
        **_decoder(tokenizer, "mistral", sliding_window=110),
        vision_config=_vision(32),
        image_grid_pinpoints=canvases,
    )
    images = hf.LlavaNextImageProcessorPil(
        size={"shortest_edge": 32}, crop_size=32, image_grid_pinpoints=canvases, **COLOURS
    )
    processor = hf.LlavaNextProcessor(images, tokenizer, 8, "default", CHAT, "<image>", 1)
    return _save(folder, hf.LlavaNextForConditionalGeneration, config, processor)


def save_gemma3(folder):
    """Its second layer has a window that reaches only a part of the picture."""
    import transformers as hf

    tokenizer = _tokenizer(boi="<image>", image="<soft>", eoi="</image>")
    window = {"sliding_window": 20, "layer_types": WINDOWED}
    options = _decoder(tokenizer, "gemma3_text", head_dim=4, **window)
    config = hf.Gemma3Config(
        text_config=options["text_config"],
        vision_config=_vision(64),
        mm_tokens_per_image=16,
        image_token_index=tokenizer.image_token_id,
    )
    images = hf.Gemma3ImageProcessorPil(size={"height": 64, "width": 64}, **COLOURS)
    processor = hf.Gemma3Processor(images, tokenizer, CHAT, 16)
    return _save(folder, hf.Gemma3ForConditionalGeneration, config, processor)


def save_paligemma(folder, language="gemma", **text):
    import transformers as hf

    images = hf.SiglipImageProcessorPil(size={"height": 32, "width": 32}, **COLOURS)
    images.image_seq_length = 16
    processor = hf.PaliGemmaProcessor(images, tokenizer := _tokenizer())
    options = _decoder(tokenizer, language, head_dim=4, **text)
    config = hf.PaliGemmaConfig(**options, vision_config=_vision(32), projection_dim=16)
    return _save(folder, hf.PaliGemmaForConditionalGeneration, config, processor)


def save_pixtral(folder, family="Llava", merge=1):
    import transformers as hf

    tokenizer = _tokenizer(row="[IMG_BREAK]", end="[IMG_END]")
    kind = getattr(hf, f"{family}ForConditionalGeneration")
    vision = _vision(128) | {"model_type": "pixtral", "head_dim": 4}
    own = {"vision_feature_select_strategy": "full"} if family == "Llava" else {}
    config = kind.config_class(**_decoder(tokenizer, "mistral"), vision_config=vision, **own)
    images = hf.PixtralImageProcessorPil(size={"longest_edge": 48 * merge}, patch_size=8, **COLOURS)
    processor = hf.PixtralProcessor(images, tokenizer, 8, merge, CHAT, "<image>")
    return _save(folder, kind, config, processor)


def save_lfm2(folder):
    import transformers as hf

    tokenizer, kinds = _tokenizer(), ["full_attention", "conv", "full_attention"]
    config = hf.Lfm2VlConfig(
        **_decoder(tokenizer, "lfm2", layer_types=kinds, block_multiple_of=8),
        vision_config=_vision(32) | {"num_patches": 16},
        projector_hidden_size=16,
    )
    sizes = {"tile_size": 32, "encoder_patch_size": 8, "max_tiles": 6}
    images = hf.Lfm2VlImageProcessor(min_image_tokens=2, max_image_tokens=6, **sizes, **COLOURS)
    processor = hf.Lfm2VlProcessor(images, tokenizer, CHAT)
    return _save(folder, hf.Lfm2VlForConditionalGeneration, config, processor)


def save_aya(folder):
    import transformers as hf

    tokenizer = _tokenizer(patch="<patch>")
    options = _decoder(tokenizer, "cohere2", sliding_window=40, layer_types=WINDOWED)
    options["image_token_id"] = tokenizer.patch_token_id
    config = hf.AyaVisionConfig(
        **options, vision_config=_vision(32), alignment_intermediate_size=16
    )
    images = hf.GotOcr2ImageProcessorPil(size={"height": 32, "width": 32}, max_patches=6, **COLOURS)
    processor = hf.AyaVisionProcessor(
        images, tokenizer, 16, 32, img_patch_token="<patch>", chat_template=CHAT
    )
    return _save(folder, hf.AyaVisionForConditionalGeneration, config, processor)


def save_deepseek(folder):
    import transformers as hf

    tokenizer = _tokenizer(image="<image>")
    config = hf.DeepseekVLConfig(**_decoder(tokenizer), vision_config=_vision(32))
    images = hf.DeepseekVLImageProcessorPil(size={"height": 32, "width": 32}, **COLOURS)
    processor = hf.DeepseekVLProcessor(images, tokenizer, CHAT, 16)
    return _save(folder, hf.DeepseekVLForConditionalGeneration, config, processor)


def save_onevision(folder, most_tiles=9):
    """Tiles of 36 pixels, of which 4 × 4 patches leave a margin, as in the published ones."""
    import transformers as hf

    tokenizer, canvases = _tokenizer(), [[36, 36], [36, 72], [72, 108], [108, 72], [108, 108]]
    shared = {"vision_feature_select_strategy": "full"}
    shared["vision_aspect_ratio"] = f"anyres_max_{most_tiles}"
    config = hf.LlavaOnevisionConfig(
        **_decoder(tokenizer, "qwen2"),
        vision_config={**_vision(36), "model_type": "siglip_vision_model"},
        image_grid_pinpoints=canvases,
        **shared,
    )
    images = hf.LlavaOnevisionImageProcessorPil(
        size={"height": 36, "width": 36}, image_grid_pinpoints=canvases, **COLOURS
    )
    processor = without_video("LlavaOnevisionProcessor")(
        images, tokenizer, num_image_tokens=16, chat_template=CHAT, **shared
    )
    return _save(folder, hf.LlavaOnevisionForConditionalGeneration, config, processor)


def save_internvl(folder):
    import transformers as hf

    marks = {"start_image": "<img>", "end_image": "</img>", "context_image": "<image>"}
    tokenizer = _tokenizer(**marks, video="<video>")
    config = hf.InternVLConfig(**_decoder(tokenizer, "qwen3"), vision_config=_vision(32))
    images = hf.GotOcr2ImageProcessorPil(size={"height": 32, "width": 32}, max_patches=6, **COLOURS)
    processor = without_video("InternVLProcessor")(
        images, tokenizer, image_seq_length=4, chat_template=CHAT
    )
    return _save(folder, hf.InternVLForConditionalGeneration, config, processor)


def save_qwen(folder, family="Qwen2VL"):
    """Or another network that takes a picture at its own resolution, in tokens of 2 × 2 patches."""
    import transformers as hf

    marks = {"image_start": "<start>", "image_end": "<end>"}
    tokenizer = _tokenizer(image="<image>", **marks)
    if family.startswith("Qwen3_5"):  # which gets its own class of tokenizer, with only these
        tokenizer.add_tokens([*WORDS, "general"])
    kind, options = getattr(hf, f"{family}ForConditionalGeneration"), _decoder(tokenizer)
    del options["text_config"]["model_type"]
    rope = {"rope_type": "default", "rope_theta": 100, "mrope_section": [2, 1, 1]}
    rope["partial_rotary_factor"] = 1.0
    experts = {"moe_intermediate_size": 8, "num_experts_per_tok": 2, "num_experts": 4}
    recurrent = {"layer_types": ["full_attention", "linear_attention", "full_attention"]}
    recurrent |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
    recurrent |= {f"linear_{part}_head_dim": 8 for part in ("key", "value")}
    windows = {"window_size": 32, "fullatt_block_indexes": [1]}
    local = {"model_type": "exaone4", "sliding_window": 24, "layer_types": WINDOWED}
    stacked = {"deepstack_visual_indexes": [0], "num_position_embeddings": 16}
    text, vision, processor = {
        "Qwen2VL": ({}, {"embed_dim": 16}, family),
        "Qwen2_5_VL": ({}, windows, family),
        "Qwen3VL": ({}, stacked, family),
        "Qwen3VLMoe": (experts, stacked, "Qwen3VL"),
        "Qwen3_5": (recurrent, {"num_position_embeddings": 16}, "Qwen3VL"),
        "Qwen3_5Moe": (recurrent | experts, {"num_position_embeddings": 16}, "Qwen3VL"),
        "Glm4v": ({}, {"image_size": 32}, family),
        "Glm4vMoe": (experts | {"n_routed_experts": 4}, {"image_size": 32}, "Glm4v"),
        "LlavaOnevision15": ({}, {}, "Exaone4_5_"),
        "Exaone4_5_": (local, windows | {"num_key_value_heads": 1}, family),
    }[family]
    rope = {"rope_parameters": rope} if family.startswith(("Qwen", "Glm")) else {}
    options["text_config"] |= {"hidden_size": 32, "head_dim": 8, **rope, **text}
    sizes = {"hidden_size": 32, "out_hidden_size": 32, "intermediate_size": 16}
    vision = {"depth": 2, "num_heads": 2, "patch_size": 8, **sizes, **vision}
    maker = hf.Glm4vImageProcessorPil if "Glm" in family else hf.Qwen2VLImageProcessorPil
    frames = {"temporal_patch_size": 1} if family == "LlavaOnevision15" else {}
    size = {"shortest_edge": 256, "longest_edge": 18000 if "Glm" in family else 9000}
    images = maker(patch_size=8, size=size, **frames, **COLOURS)
    chat = CHAT.replace("<image>", "<start><image><end>")
    processor = without_video(f"{processor}Processor")(images, tokenizer, chat_template=chat)
    return _save(folder, kind, kind.config_class(**options, vision_config=vision), processor)


def save_tower(folder, kind):
    """A network of this transformers class that gets no question. Its processor would crop."""
    import transformers as hf

    network, options = getattr(hf, kind), _vision(32)
    if kind in ("CLIPModel", "SiglipModel"):
        options = {"vision_config": options, "text_config": {**_text(8), "vocab_size": 8}}
    elif kind.startswith(("ResNet", "RegNet", "ConvNext")):
        options = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1], "num_stages": 2}
    elif kind.startswith("MobileNet"):
        options = {"depth_multiplier": 0.25, "output_stride": 8}
    elif kind == "DINOv3ViTModel":
        options["num_register_tokens"] = 2
    images = hf.BitImageProcessorPil(size={"shortest_edge": 37}, crop_size=32, **COLOURS)
    return _save(folder, network, network.config_class(**options), images)


def without_video(name):
    """A processor class that can be made where torchvision is not installed."""
    import transformers as hf

    parts = staticmethod(lambda: ["image_processor", "tokenizer"])
    return type(name, (getattr(hf, name),), {"get_attributes": parts})


def save_detr(folder, box=(0.8, 0.25, 0.2, 0.3)):
    """It always finds a kite, at ``box``: the centre and the size, as shares of the picture."""
    import torch
    import transformers as hf

    config = hf.DetrConfig(
        backbone_config=hf.ResNetConfig(
            embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"]
        ),
        id2label={0: "cup", 1: "kite"},
        num_queries=3,
        d_model=16,
        **{f"{half}_layers": 1 for half in ("encoder", "decoder")},
    )
    network = hf.DetrForObjectDetection(config).requires_grad_(False)
    for layer, bias in (
        (network.bbox_predictor.layers[-1], torch.tensor(box).logit()),
        (network.class_labels_classifier, torch.tensor([0.1, 0.6, 0.3]).log()),
    ):
        layer.weight.zero_()
        layer.bias.copy_(bias)
    network.save_pretrained(folder)
    hf.DetrImageProcessorPil(size={"shortest_edge": 32, "longest_edge": 64}).save_pretrained(folder)
    return folder


def save_backbone(folder, family="dinov2"):
    """A network that gives features and nothing else, of the type ``family``."""
    import torch
    import transformers as hf

    torch.manual_seed(0)
    if family == "resnet":
        config = hf.ResNetConfig(embedding_size=8, hidden_sizes=[16] * 4, depths=[1] * 4)
    else:
        config = hf.AutoConfig.for_model(family, **_vision(32))
    hf.AutoModel.from_config(config).save_pretrained(folder)
    hf.ViTImageProcessorPil(**COLOURS).save_pretrained(folder)
    return folder


def _text(positions):
    return {**SIZES, "num_hidden_layers": 3, "max_position_embeddings": positions}


def _vision(side):
    return {**SIZES, "num_hidden_layers": 2, "image_size": side, "patch_size": 8}


def _decoder(tokenizer, language="llama", **more):
    text = {"model_type": language, "vocab_size": len(tokenizer) + 8, "num_key_value_heads": 2}
    text |= {"bos_token_id": 1, "eos_token_id": 2}
    image = tokenizer.convert_tokens_to_ids("<image>")
    return {
        "text_config": {**_text(256), **text, "pad_token_id": 0, **more},
        "image_token_id": image,
    }


def _tokenizer(**marks):
    import tokenizers
    import transformers as hf

    names = ["<pad>", "<s>", "</s>", "<unk>", *WORDS]
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({name: n for n, name in enumerate(names)}, "<unk>")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=words,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        extra_special_tokens={f"{name}_token": mark for name, mark in marks.items()},
    )
    tokenizer.add_special_tokens({"additional_special_tokens": ["<image>", "<global-img>"]})
    return tokenizer


def _save(folder, kind, config, processor):
    """Patches do not mix and have no bias, so a white patch has a value vector of length 0."""
    import torch

    torch.manual_seed(0)
    network = kind(config).requires_grad_(False)
    mixing = ("pos_embed", "position_embedding", "attn.proj", "attn.out_proj", "projection_layer")
    mixing += ("attention.o_proj",)
    for name, tensor in network.named_parameters():
        of_picture = ("vision" in name or "visual" in name) and hasattr(processor, "tokenizer")
        if name.endswith("bias") or (of_picture and any(part in name for part in mixing)):
            tensor.zero_()
        elif tensor.ndim > 1:
            # All of SigLIP's patches are queries, and a changed one must not outweigh the rest.
            tensor.normal_(std=0.03 if "q_proj" in name and kind.__name__ == "SiglipModel" else 0.3)
    if hasattr(config, "image_token_id"):  # no real network would answer with a picture's marks
        network.get_output_embeddings().weight[4 + len(WORDS) :] = 0
        network.get_output_embeddings().weight[:2] = 0
        network.get_output_embeddings().weight[2] *= 0.6  # so that few answers end at once
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
