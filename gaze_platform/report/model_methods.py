"""What the methods text says of each model."""

from collections.abc import Mapping
from pathlib import Path

from gaze_platform.report.references import cite, cite_network
from gaze_platform.report.results import Results
from gaze_platform.report.wording import listed
from gaze_platform.settings.attribution import METHODS
from gaze_platform.settings.hub import HubSettings, Pretrained

_FRAMES = {
    None: "",
    "stretch": "",
    "pad": ", made on the picture padded to a square",
    "center-crop": ", made on the picture’s central square",
}
_WHOSE = {
    "last": "the prompt’s last position",
    "question": "the question’s tokens",
    "answer": "the positions that chose the answer’s tokens",
}


def describe_models(results: Results) -> str:
    """A sentence for each model. Those that are made alike share one."""
    alike: dict[str, list[str]] = {}
    for name in results.models:
        alike.setdefault(description(results, name), []).append(name)
    return " ".join(
        f"For {listed((f'“{name}”' for name in names), limit=len(names))} we scored {text}."
        for text, names in alike.items()
    )


def description(results: Results, name: str) -> str:
    """What was scored under this name, without the model's options or any path."""
    model, features = results.settings.models[name], results.settings.features
    given = "maps" if results.model_facts[name]["gives_maps"] else "weights per region"
    rounded = ", computed in bfloat16" if results.settings.compute.precision == "bf16" else ""
    if model.kind == "mcan":
        pooled = f", on features of {pretrained(features)} for each region" if features else ""
        return f"the pooling attention of MCAN {cite('yu2019')} over the regions{pooled}{rounded}"
    if model.kind == "hub":
        return _of_network(model, results.model_facts[name]["described"])
    if model.kind == "python":
        origin = _with_paper(model.name) if model.name else f"our own code in {model.path.name}"
        revision = f" at revision {model.revision}" if model.revision else ""
        return f"the {given} of {origin}{revision}{_FRAMES[model.frame]}"
    if model.kind == "saved":
        return model.description
    return f"precomputed {given}{_FRAMES[model.frame] if model.kind == 'maps' else ''}"


def _of_network(model: HubSettings, ran: Mapping[str, str]) -> str:
    """``ran`` is what the network itself said of its run."""
    method = METHODS[ran.get("attention", model.attention)]
    text = method.wording + (f" {cite(method.paper.key)}" if method.paper else "")
    text += f" of {ran.get('whose') or _WHOSE[model.tokens or 'last']} in {pretrained(model)}"
    if model.layers:
        layers = "layers" if model.layers[1:] else "layer"
        text += f", in {layers} {listed(model.layers, limit=99)} (counted from 0)"
    if "picture" in ran:
        text += f", on the picture {ran['picture']}"
    if "views" in ran:
        text += f", {ran['views']}"
    if "prompt" in ran:
        text += f", with the prompt “{ran['prompt']}”"
    if model.tokens == "answer":
        text += f" and answers of up to {model.max_answer_tokens} tokens"
    return text + (f", computed in {ran['precision']}" if ran["precision"] != "float32" else "")


def pretrained(model: Pretrained) -> str:
    """A network's name, paper and revision. A local folder is given without its path."""
    if isinstance(model.name, Path):
        return f"the local checkpoint {_with_paper(model.name.name)}"
    return _with_paper(model.name) + (f" at revision {model.revision}" if model.revision else "")


def _with_paper(name: str) -> str:
    return f"{name} {cite_network(name)}".rstrip()
