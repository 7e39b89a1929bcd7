"""The part of ``hub_speed`` for a card: networks of the published sizes, with random weights.

Times are by the clock, without loading. Ours runs from JPEG files of 640 × 480 to maps in NumPy.
Random weights never end an answer, so each has the full 20 tokens. It needs 17 GB of disk.
"""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers as hf
from matplotlib.cbook import get_sample_data
from PIL import Image

from tests.support import asking, tiny_hub

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"
PROMPT = "{question} Answer with one word or a short phrase."
#: With as many tokens around the picture and the question as Qwen's own has.
CHAT = "is " * 14 + "<start><image><end> {{ messages[0].content[1].text }} is is is is is"
TEXT_7B = {"hidden_size": 3584, "intermediate_size": 18944, "num_hidden_layers": 28}
TEXT_7B |= {"num_attention_heads": 28, "num_key_value_heads": 4, "vocab_size": 152064}
VISION_7B = {"depth": 32, "hidden_size": 1280, "intermediate_size": 3420, "out_hidden_size": 3584}


def save_pictures(folder: Path, count: int) -> None:
    photo = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).resize((640, 480))
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda n: photo.rotate(n).save(folder / f"{n}.jpg"), range(count)))


def questions(pictures: int, each: int) -> pd.DataFrame:
    """Of 5 to 14 tokens."""
    random = np.random.default_rng(0)
    rows = [
        (f"{n}-{k}", str(n), " ".join(random.choice(tiny_hub.WORDS, random.integers(5, 15))))
        for n in range(pictures)
        for k in range(each)
    ]
    return pd.DataFrame(rows, columns=["question_id", "image_id", "question"])


def save_qwen(folder: Path, tiny: bool) -> Path:
    small = hf.AutoConfig.from_pretrained(tiny_hub.save_qwen(folder, "Qwen2_5_VL"))
    maker = tiny_hub.without_video("Qwen2_5_VLProcessor")
    tokenizer = maker.from_pretrained(folder).tokenizer
    images = hf.Qwen2VLImageProcessorPil(patch_size=8 if tiny else 14)
    maker(images, tokenizer, chat_template=CHAT).save_pretrained(folder)
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]}
    text = TEXT_7B | {"rope_parameters": rope, "bos_token_id": 1, "eos_token_id": 2}
    full = hf.Qwen2_5_VLConfig(
        text_config=text, vision_config=VISION_7B, image_token_id=small.image_token_id
    )
    small.text_config.max_position_embeddings = 4096
    (folder / "model.safetensors").unlink()
    with torch.device(DEVICE):
        network = hf.AutoModelForImageTextToText.from_config(
            small if tiny else full, dtype="bfloat16"
        )
    network.save_pretrained(folder)
    return folder


def rate(work: Callable[[], Any], count: int) -> float:
    start = time.perf_counter()
    with torch.no_grad():
        work()
    if DEVICE != "cpu":
        torch.cuda.synchronize()
    return count / (time.perf_counter() - start)


def ours(model: Any, asked: pd.DataFrame) -> float:
    return rate(lambda: list(model.predict(asked)), len(asked))


def plain_qwen(network: Any, folder: Path, asked: pd.DataFrame, maps: bool) -> float:
    """One question at a time with its map, or all in one batch without."""
    processor = tiny_hub.without_video("Qwen2_5_VLProcessor").from_pretrained(folder / "qwen")
    processor.tokenizer.padding_side = "left"
    network.get_decoder().set_attn_implementation("eager" if maps else "sdpa")

    def generate(rows: pd.DataFrame) -> None:
        texts = [PROMPT.format(question=question) for question in rows.question]
        chats = [CHAT.replace("{{ messages[0].content[1].text }}", text) for text in texts]
        pictures = [Image.open(folder / f"{name}.jpg") for name in rows.image_id]
        inputs = processor(text=chats, images=pictures, padding=True, return_tensors="pt")
        output = network.generate(
            **inputs.to(DEVICE),
            max_new_tokens=20,
            output_attentions=maps,
            return_dict_in_generate=True,
        )
        if maps:
            keys = inputs.input_ids[0] == network.config.image_token_id
            torch.stack([own[0, :, -1, keys] for own in output.attentions[0]]).mean((0, 1)).cpu()

    batches = [asked[n : n + 1] for n in range(len(asked))] if maps else [asked]
    generate(batches[0][:2])
    return rate(lambda: [generate(rows) for rows in batches], len(asked))


def qwen(folder: Path, tiny: bool) -> None:
    model = asking.hub_model(save_qwen(folder / "qwen", tiny), folder, "auto", DEVICE)
    found = ours(model, questions(2 if tiny else 384, 3))
    network = model.architecture.network
    loop = plain_qwen(network, folder, questions(1 if tiny else 3, 3), maps=True)
    batched = plain_qwen(network, folder, questions(1 if tiny else 32, 3), maps=False)
    print(f"Qwen2.5-VL, {network.num_parameters() / 1e9:.1f} billion weights in {network.dtype}:")
    print(f"  ours {found:.1f} questions a second, in batches of {model.batches.size} pictures")
    print(f"  a plain loop with output_attentions {loop:.2f}: ours is {found / loop:.1f} times")
    print(f"  plain batched generate, no maps {batched:.1f}: ours is {found / batched:.2f} times")


def dinov2(folder: Path, tiny: bool) -> None:
    config = hf.Dinov2Config(image_size=518, num_hidden_layers=1 if tiny else 12)
    hf.Dinov2Model(config).save_pretrained(folder / "dino")
    images = hf.BitImageProcessorPil(size={"shortest_edge": 256}, crop_size=224)
    images.save_pretrained(folder / "dino")
    model = asking.hub_model(folder / "dino", folder, "auto", DEVICE)
    asked, batch = questions(4 if tiny else 4096, 1), 2 if tiny else 128
    ours(model, asked[: 2 * batch])
    found = ours(model, asked)
    network = hf.AutoModel.from_pretrained(folder / "dino").to(DEVICE)
    pixels = torch.randn(batch, 3, 224, 224, device=DEVICE)
    rate(lambda: network(pixels), batch)
    plain = rate(lambda: [network(pixels) and None for _ in asked.index[::batch]], len(asked))
    print(f"DINOv2-base in {network.dtype}: ours {found:.0f} pictures a second")
    print(
        f"  a plain pass over batches that are on the card {plain:.0f}: ours is {found / plain:.0%}"
    )


def main(tiny: bool) -> None:
    print(torch.cuda.get_device_name() if DEVICE != "cpu" else "No card")
    with tempfile.TemporaryDirectory() as scratch:
        save_pictures(folder := Path(scratch), 4 if tiny else 4096)
        dinov2(folder, tiny)
        qwen(folder, tiny)
