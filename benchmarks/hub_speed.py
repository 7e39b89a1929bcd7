"""A pretrained model's maps, against plain transformers calls in the same run.

python -m benchmarks.hub_speed [cpu] [card] [--tiny]

On the CPU, speed is of SmolVLM-256M on one photo with three questions, in CPU seconds. Memory is of
a random Qwen2-VL with few weights, 16 layers and a long prompt, so that attention is most of it.
That part needs Linux or macOS. ``hub_on_a_card.py`` has the other part, which runs where there is
a CUDA card. With --tiny it runs anywhere, to try it out.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers as hf
from matplotlib.cbook import get_sample_data
from PIL import Image

from benchmarks import hub_on_a_card
from tests.support import asking, tiny_hub

NAME = "HuggingFaceTB/SmolVLM-256M-Instruct"
QUESTIONS = ("What is on the head?", "Is there a flag?", "What is around the neck?")


def plain_loop(folder: Path) -> Callable[[], list[np.ndarray]]:
    """Only the language model has eager attention, which is the quickest that gives the maps."""
    processor = hf.AutoProcessor.from_pretrained(NAME)
    network = hf.AutoModelForImageTextToText.from_pretrained(
        NAME, dtype=torch.float32, attn_implementation={"text_config": "eager"}
    )

    def one(question: str) -> np.ndarray:
        picture = Image.open(folder / "wide.png").resize((1024, 1024), Image.Resampling.LANCZOS)
        text = f"{question} Answer with one word or a short phrase."
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}
        chat = processor.apply_chat_template([turn], add_generation_prompt=True)
        inputs = processor(
            text=chat, images=[picture], size={"longest_edge": 1024}, return_tensors="pt"
        )
        output = network.generate(
            **inputs, max_new_tokens=20, output_attentions=True, return_dict_in_generate=True
        )
        keys = inputs.input_ids[0] == network.config.image_token_id
        cells = torch.stack([layer[0, :, -1, keys] for layer in output.attentions[0]]).mean((0, 1))
        return cells[:256].reshape(2, 2, 8, 8).transpose(1, 2).reshape(16, 16).numpy()

    return lambda: [one(question) for question in QUESTIONS]


def ours(folder: Path, **settings: Any) -> Callable[[], list[np.ndarray]]:
    model = asking.hub_model(NAME, folder, attention="raw", **settings)
    return lambda: [found.map for found in asking.ask(model, *QUESTIONS)]


def timed(work: Callable[[], list[np.ndarray]]) -> tuple[float, np.ndarray]:
    start = time.process_time()
    maps = np.array(work())
    return time.process_time() - start, maps


def save_long_qwen(folder: Path) -> None:
    config = hf.AutoConfig.from_pretrained(tiny_hub.save_qwen(folder))
    text = config.text_config
    text.num_hidden_layers, text.max_position_embeddings = 16, 10_000
    text.layer_types = text.layer_types[:1] * 16
    hf.Qwen2VLForConditionalGeneration(config).save_pretrained(folder)
    processor = tiny_hub.without_video("Qwen2VLProcessor").from_pretrained(folder)
    processor.image_processor.size["longest_edge"] = 10**7
    processor.save_pretrained(folder)


def growth_mb(folder: Path, plain: bool) -> list[float]:
    """How far the peak has risen after prompts of 512, 1,024 and 2,048 picture tokens."""
    _quiet()
    if plain:
        processor = tiny_hub.without_video("Qwen2VLProcessor").from_pretrained(folder)
        network = hf.AutoModelForImageTextToText.from_pretrained(
            folder, attn_implementation={"text_config": "eager"}
        )
    else:
        model = asking.hub_model(folder, folder.parent, attention="rollout", max_pixels=10**7)
    if (reset := Path("/proc/self/clear_refs")).exists():  # so that loading hides no rise
        reset.write_text("5", encoding="ascii")
    peaks = []
    for tokens in (32, 512, 1024, 2048):
        if plain:
            picture = Image.open(folder.parent / f"{tokens}.png")
            inputs = processor(text="<image> what", images=[picture], return_tensors="pt")
            with torch.no_grad():
                network(**inputs, output_attentions=True)
        else:
            asking.ask(model, "what", image=str(tokens))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return [round((peak - peaks[0]) / unit) for peak in peaks[1:]]


def _quiet() -> None:
    hf.utils.logging.disable_progress_bar()
    hf.utils.logging.set_verbosity_error()


def on_the_cpu() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).save(folder / "wide.png")
        for tokens in (32, 512, 1024, 2048):
            Image.new("RGB", (512, tokens // 2), "red").save(folder / f"{tokens}.png")
        save_long_qwen(folder / "qwen")
        for label, plain in (("Plain loop", True), ("Ours, with rollout", False)):
            with multiprocessing.get_context("spawn").Pool(1) as fresh:
                grown = fresh.apply(growth_mb, (folder / "qwen", plain))
            print(f"{label}: {grown} MB more for 512, 1,024 and 2,048 tokens")

        plain_s, expected = timed(plain_loop(folder))
        ours_s, found = timed(ours(folder))
        scan_s, _ = timed(ours(folder, scan=True))
    apart = np.abs(found - expected).max() / expected.max()
    print(f"Plain loop {plain_s:.1f} s, ours {ours_s:.1f} s: {plain_s / ours_s:.2f} times as fast")
    print(f"The maps differ by {apart:.1e} of the largest value at most")
    print(f"With scan = true {scan_s:.1f} s: {scan_s / ours_s:.2f} times one reading")
    if apart > 1e-3:
        raise SystemExit("The maps are not the same.")


if __name__ == "__main__":
    _quiet()
    parts = sys.argv[1:] or ["cpu", *["card"] * torch.cuda.is_available()]
    if "card" in parts:
        hub_on_a_card.main(tiny="--tiny" in parts)
    if "cpu" in parts:
        on_the_cpu()
