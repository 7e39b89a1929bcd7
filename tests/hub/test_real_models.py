"""Published models find a portrait in the corner of a wide photo that is stored on its side."""

import pandas as pd
import pytest
from matplotlib.cbook import get_sample_data
from PIL import ExifTags, Image

from gaze_platform import look
from gaze_platform.models.answers import normalise
from gaze_platform.models.detector import detect
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import Detector
from tests.support import DATA, REPOSITORY, gaze, shared
from tests.support.asking import ask, hub_model, share_in
from tests.support.small_study import gaze_here, read_result, run_steps
from tests.support.tiny_hub import save_blip

pytestmark = [pytest.mark.download, pytest.mark.torch]

WIDTH, HEIGHT = 1000, 500
PORTRAIT = (750, 0, 1000, 300)
CORNER = (0.75, 0, 1, 0.6)  # 15% of the picture
SETTINGS = f"""
stimuli = {{ questions = "questions.csv", images = "." }}
detector = {{ max_boxes = 1 }}
[models]
tiny = {{ kind = "hub", name = "tiny" }}
mine = {{ kind = "python", frame = "stretch", path = '{REPOSITORY / "examples" / "own_model.py"}' }}
unsupported = {{ kind = "hub", name = "facebook/detr-resnet-50" }}
mcan = {{ kind = "mcan", checkpoint = '{DATA / "mcan-golden" / "checkpoint.pkl"}' }}
"""


@pytest.fixture
def images(tmp_path):
    picture, exif = Image.new("RGB", (WIDTH, HEIGHT), "silver"), Image.Exif()
    with Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)) as portrait:
        picture.paste(portrait.resize((250, 300)), PORTRAIT)
    exif[ExifTags.Base.Orientation] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "wide.jpg", exif=exif, quality=95)
    return tmp_path


def test_detr_puts_a_person_there(images):
    [(_, regions)] = detect(
        Detector(min_side=0), {"wide": images / "wide.jpg"}, Compute(device="cpu")
    )
    assert (regions.width, regions.height, regions.labels[0]) == (WIDTH, HEIGHT, "person")
    # Her cap begins a little below the portrait's top.
    assert regions.boxes[0] == pytest.approx(PORTRAIT, abs=30)
    x1, y1, x2, y2 = regions.boxes[regions.labels.index("tie")]
    assert 840 < x1 < x2 < 920 and 190 < y1 < y2 <= 305


def test_blip_looks_there_and_follows_the_question(images):
    model = hub_model("Salesforce/blip-vqa-base", images)
    hat, neck = ask(model, "What is on the head?", "What is around the neck?")
    assert (hat.answer, neck.answer) == ("hat", "tie")
    assert min(share_in(hat.map, *CORNER), share_in(neck.map, *CORNER)) > 0.5
    hat_row, neck_row = (p.map.max(axis=1).argmax() for p in (hat, neck))
    assert hat_row < 100 / HEIGHT * 24 < 190 / HEIGHT * 24 < neck_row + 1


def test_smolvlm_looks_there_more_than_at_any_other_corner(images):
    """One tile is quick, but its 8 × 8 maps are noisy, so this asks less than of BLIP."""
    model = hub_model("HuggingFaceTB/SmolVLM-256M-Instruct", images, tiles=1)
    head, person = ask(model, "What is on the head?", "Is there a person?")
    assert normalise(person.answer) == "yes"
    others = [(0, 0, 0.25, 0.6), (0, 0.6, 0.25, 1), (0.75, 0.6, 1, 1)]
    assert share_in(head.map, *CORNER) > 2 * max(share_in(head.map, *box) for box in others)


def test_smolvlms_words_have_the_maps_of_a_plain_call():
    import torch
    import transformers as hf

    name, question = "HuggingFaceTB/SmolVLM-256M-Instruct", "Describe her hat."
    portrait = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False))
    settings = {"tiles": 1, "attention": "raw", "prompt": "{question}", "max_answer_tokens": 12}
    found = look(name, portrait, question, device="cpu", **settings)
    processor = hf.AutoProcessor.from_pretrained(name, backend="pil", do_image_splitting=False)
    network = hf.AutoModelForImageTextToText.from_pretrained(
        name, dtype=torch.float32, attn_implementation={"text_config": "eager"}
    )
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}
    chat = processor.apply_chat_template([turn], add_generation_prompt=True)
    inputs = processor(text=chat, images=[portrait], return_tensors="pt")
    output = network.generate(
        **inputs, max_new_tokens=12, output_attentions=True, return_dict_in_generate=True
    )
    [keys], words = torch.where(inputs.input_ids[0] == network.config.image_token_id), []
    for token, layers in zip(
        output.sequences[0, inputs.input_ids.shape[1] :], output.attentions, strict=True
    ):
        cells = torch.stack([layer[0, :, -1, keys] for layer in layers]).mean((0, 1)).reshape(8, 8)
        if text := processor.decode(token, skip_special_tokens=True):
            words += [[]] * text.startswith(" ")
            words[-1] = [*words[-1], cells]
    assert len(words) == len(found.words) > 4
    for cells, own in zip(found.maps, words, strict=True):
        assert cells == pytest.approx(torch.stack(own).mean(dim=0).numpy(), rel=1e-3)


def test_resnets_grad_cam_is_that_of_a_plain_call():
    from tests.support.plain_transformers import grad_cam

    portrait = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).resize((224, 224))
    expected, top_class = grad_cam("microsoft/resnet-50", portrait)
    found = look("microsoft/resnet-50", portrait, device="cpu")
    assert found.answer == top_class
    assert found.map == pytest.approx(expected, abs=1e-4 * float(expected.max()))


def test_a_photo_and_gaze_are_enough_and_a_bad_model_costs_only_itself(images):
    """Three simulated subjects look at the portrait, which is drawn at half size from (100, 50)."""
    save_blip(images / "tiny")
    files = {
        "study.toml": SETTINGS,
        "questions.csv": "question_id,image_id,question\nq,wide,Is it red?\n",
    }
    for subject in "abc":
        files[f"recordings/{subject}.fixations.csv"] = "start_s,end_s,x_px,y_px\n0,1,540,120\n"
        files[f"recordings/{subject}.trials.csv"] = (
            "subject,question_id,start_s,end_s,image_left_px,image_top_px,image_width_px,"
            "image_height_px,screen_width_px,screen_height_px\n"
            f"{subject},q,0,1,100,50,500,250,800,600\n"
        )
    (images / "recordings").mkdir()
    for name, text in files.items():
        (images / name).write_text(text, encoding="utf-8")

    assert gaze_here("trust", images).exit_code == 0
    assert gaze("run", images).returncode == 1
    models, regions, truth, scores = (
        pd.read_csv(images / "results" / f"{name}.csv")
        for name in ("models", "regions", "ground_truth", "question_scores")
    )
    messages = models.set_index("model").message
    assert "it is a DetrForObjectDetection" in messages["unsupported"]
    assert "released weights need their own bottom-up features" in messages["mcan"]
    assert regions.label.tolist() == ["person"]
    assert truth[["region", "votes"]].to_numpy().tolist() == [[0, 3]]
    assert sorted(scores.model) == ["mine", "tiny"]


@pytest.mark.real_data
def test_dinov2_explains_free_viewing_as_plain_transformers_calls_found(tmp_path):
    assert gaze_here("import", tmp_path, shared("osie")).exit_code == 0
    with (tmp_path / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write('[models.dino]\nkind = "hub"\nname = "facebook/dinov2-small"\n')
        settings.write('attention = "raw"\nscan = true\n')
    run_steps(tmp_path, "scan")
    layers = read_result(tmp_path, "layer_bits").set_index("layer").bits
    assert layers[[0, 5, 9, 11]].tolist() == pytest.approx([0.04, 0.71, 0.99, 0.83], abs=0.05)
