"""``gaze train``: from the study's settings to a checkpoint, in a run that survives a kill."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from filelock import FileLock

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import lock_or_raise, write_csv
from gaze_platform.models.answers import accuracy_by_type
from gaze_platform.models.base import HeldOut
from gaze_platform.models.device import choose_device, holding
from gaze_platform.models.mcan.checkpoint import (
    Checkpoint,
    FeatureRecord,
    own_checkpoint,
    question_hashes,
    read_checkpoint_dict,
    write_checkpoint,
)
from gaze_platform.models.mcan.examples import Examples, require_features, usable
from gaze_platform.models.mcan.model import NO_FEATURES, Inference, prefetched, read_seen
from gaze_platform.models.mcan.network import Mcan
from gaze_platform.models.mcan.recipe import Learner, proportioned, rate_at
from gaze_platform.models.mcan.vocabulary import build_vocabulary, read_answers, read_glove
from gaze_platform.progress import Track
from gaze_platform.schemas.schema import Column, Schema
from gaze_platform.settings import Settings, load_settings
from gaze_platform.settings.mcan import PUBLISHED_HEADS, McanSettings, Training
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.features import RegionFeatures, index_folder, is_bottom_up, open_features
from gaze_platform.stimuli.questions import study_questions

#: The most work that a kill can lose.
SAVE_EVERY_S = 300
#: Gives a backbone's features for those of these stimuli's images that have these ids.
Pool = Callable[[Stimuli, list[str]], RegionFeatures]

_TYPES = {"yes/no": "accuracy_yes_no", "number": "accuracy_number", "other": "accuracy_other"}
TRAINING = Schema(
    "training",
    "One epoch",
    (
        Column("epoch", "integer", "Its number, from 1"),
        Column("loss", "number", "Cross-entropy summed over answers; mean per training question"),
        Column("accuracy", "number", "VQA accuracy on the held-out questions, 0 to 1", blank=True),
        *(Column(name, "number", f"That of {kind}", blank=True) for kind, name in _TYPES.items()),
        Column("held_out", "integer", "The number of held-out questions"),
        Column("learning_rate", "number", "The rate of its last step"),
    ),
)


@dataclass
class _Progress:
    step: int = 0
    epoch_loss: float = 0.0
    epochs: list[dict[str, float]] = field(default_factory=list)


def train(
    root: Path, name: str, track: Track, say: Callable[[str], None], pool: Pool | None = None
) -> None:
    """Train the study's model ``name``, or go on where its training stopped.

    A study with a ``[features]`` table needs ``pool``.
    """
    settings = load_settings(root)
    model, training = _trainable(settings, name)
    choose_device(settings.compute.device)  # so that a wrong one is refused at once
    lock = FileLock(model.checkpoint.with_name(f".{model.checkpoint.name}.lock"))
    taken = GazeError(f"Another process is training {model.checkpoint}. Let it finish.")
    with lock_or_raise(lock, taken):
        run = _Run(root, settings, model, training, say, pool)
        if run.is_finished():
            say(f"{model.checkpoint} is already trained with these settings.")
            return
        with holding(settings.compute.device) as device:
            run.finish(device, settings.compute.precision, track)
    say(f"Wrote {model.checkpoint}, with training.csv beside it.")


def _trainable(settings: Settings, name: str) -> tuple[McanSettings, Training]:
    mcans = {key: m for key, m in settings.models.items() if isinstance(m, McanSettings)}
    if name not in mcans:
        known = f"Name one of: {list_first(mcans)}" if mcans else "Add one"
        raise GazeError(f'study.toml has no model {name} of kind = "mcan". {known}.')
    model = mcans.pop(name)
    if model.train is None:
        raise GazeError(
            f"study.toml has no table [models.{name}.train]. Add it, with the questions and "
            "annotations to learn from."
        )
    folder = model.checkpoint.parent
    if others := [key for key, m in mcans.items() if m.train and m.checkpoint.parent == folder]:
        raise GazeError(
            f"{name} and {list_first(others)} would both write {folder / 'training.csv'}. Give "
            "each checkpoint a folder of its own."
        )
    return model, model.train


def _from_files(root: Path, stimuli: Stimuli, image_ids: list[str]) -> RegionFeatures:
    source = stimuli.regions
    if not isinstance(source, Path) or (source.exists() and not is_bottom_up(source)):
        raise GazeError(NO_FEATURES)
    return open_features(source, index_folder(root))


class _Run:
    def __init__(
        self,
        root: Path,
        settings: Settings,
        model: McanSettings,
        training: Training,
        say: Callable[[str], None],
        pool: Pool | None,
    ) -> None:
        self._model, self._training, self._say = model, training, say
        self._resume = model.checkpoint.with_name(f"{model.checkpoint.name}.resume")
        features_of = pool if pool and settings.features else partial(_from_files, root)
        self._study = study_questions(settings.stimuli)
        own = training.model_dump(include={"images", "regions"}, exclude_none=True)
        stimuli = settings.stimuli.model_copy(update=own)
        self._examples = Examples(training, partial(features_of, stimuli))
        if len(self._examples) < training.batch_size:
            raise GazeError(
                f"There are {len(self._examples)} training questions, too few for one batch of "
                f"{training.batch_size}. Lower train.batch_size."
            )
        answered = usable(self._study)
        keys = question_hashes(answered.image_id, answered.question)
        self._held_out = answered[~np.isin(keys, self._examples.split.keys)]
        images = self._held_out.image_id.unique().tolist()
        self._features = features = features_of(settings.stimuli, images)
        require_features(features, images, "stimuli.regions")
        for image_id in images[:1]:  # another kind of features than in training?
            read_seen(features, image_id, self._examples.feature_width)
        self._record = FeatureRecord.of(features, images)
        #: What must be unchanged for a run to be resumed. It has no paths, so files may move.
        self._recipe = {
            **training.model_dump(
                exclude={"questions", "annotations", "images", "regions", "glove"}
            ),
            "glove": training.glove and training.glove.name,
            "heads": model.heads or PUBLISHED_HEADS,
            "answers": model.answers and read_answers(model.answers),
            "questions or annotations": self._examples.digest(),
            **({"features": features.origin} if features.origin else {}),
        }

    def is_finished(self) -> bool:
        """Whether the checkpoint is there. Days of training are never overwritten."""
        if not self._model.checkpoint.exists():
            return False
        self._same_recipe(self._model.checkpoint)
        self._resume.unlink(missing_ok=True)
        return True

    def _same_recipe(self, path: Path) -> dict[str, Any]:
        content = read_checkpoint_dict(path)
        before = content.get("recipe")
        if before != self._recipe:
            changed = [k for k, value in self._recipe.items() if before and before.get(k) != value]
            other = f"was trained with other settings ({list_first(changed)})"
            origin = other if changed else "exists already"
            raise GazeError(
                f"{path} {origin}, and is never overwritten. To train anew, move or delete it, or "
                "name another checkpoint."
            )
        return content

    def finish(self, device: str, precision: str, track: Track) -> None:
        """Train from the saved state, or from the start, to the last epoch."""
        training = self._training
        saved = self._same_recipe(self._resume) if self._resume.exists() else None
        self._progress = _Progress(**saved["progress"]) if saved else _Progress()
        self._checkpoint = (
            own_checkpoint(saved, self._resume, training.dropout) if saved else self._untrained()
        )
        self._checkpoint.features.refuse_others(self._features, self._resume)
        self._learner = Learner(self._checkpoint.network, training, device, precision)
        if saved:
            self._learner.optimiser.load_state_dict(saved.pop("optimiser"))
        del saved
        self._announce(device)
        inference = Inference(self._checkpoint, device, precision)
        while len(self._progress.epochs) < training.epochs:
            learnt = self._learn_epoch(track)
            self._close_epoch(learnt | self._accuracies(inference, track))
        self._write_table()
        last = self._progress.epochs[-1]
        held_out = HeldOut(last["accuracy"], int(last["held_out"])) if last["held_out"] else None
        trained = replace(self._checkpoint, held_out=held_out)
        write_checkpoint(self._model.checkpoint, trained, recipe=self._recipe)
        self._resume.unlink(missing_ok=True)

    def _untrained(self) -> Checkpoint:
        training, examples = self._training, self._examples
        # As in the official code, the vocabulary includes the words of held-out questions.
        words = build_vocabulary([*examples.questions, *self._study.question])
        answers = self._recipe["answers"] or examples.frequent_answers(training.min_answer_count)
        vectors = None if training.glove is None else read_glove(training.glove, words)
        sizes = proportioned(
            training,
            heads=self._recipe["heads"],
            feature_width=examples.feature_width,
            words=len(words),
            answers=len(answers),
            **({} if vectors is None else {"word_width": vectors.shape[1]}),
        )
        torch.manual_seed(training.seed)
        network = Mcan(sizes, training.dropout)
        if vectors is not None:
            network.embedding.weight.data.copy_(torch.from_numpy(vectors))
            self._say(f"GloVe has {vectors.any(axis=1).sum():,} of the {len(words):,} words.")
        return Checkpoint(network, words, answers, examples.split, self._record)

    def _announce(self, device: str) -> None:
        self._say(
            f"Training on {device}: {len(self._examples):,} questions, "
            f"{len(self._checkpoint.answers):,} answers; {len(self._held_out):,} of the study's "
            f"{len(self._study):,} questions are held out."
        )
        if self._examples.left_out:
            self._say(f"Left out, without words or an answer: {self._examples.left_out:,}.")
        if self._held_out.empty:
            self._say("No accuracy: that needs study questions with answers, and not trained on.")
        if self._progress.step:
            self._say(f"Resuming after step {self._progress.step:,}.")

    def _learn_epoch(self, track: Track) -> dict[str, float]:
        training, progress, samples = self._training, self._progress, len(self._examples)
        epoch, steps = len(progress.epochs) + 1, samples // training.batch_size
        # Order and dropout follow from the seed and the step, so a kill changes nothing.
        chance = np.random.default_rng([training.seed, epoch])
        order = chance.permutation(samples)[: steps * training.batch_size].reshape(steps, -1)
        seeds = chance.integers(2**63, size=steps).tolist()
        remaining = order[progress.step - (epoch - 1) * steps :]
        read = self._examples.reader(self._checkpoint.words, self._checkpoint.answers)
        label = f"Epoch {epoch} of {training.epochs}, batches"
        saved_at = time.monotonic()
        for batch in track(prefetched(read, remaining, ahead=4), label, len(remaining)):
            torch.manual_seed(seeds[progress.step % steps])
            progress.step += 1
            rate = rate_at(progress.step, samples, training)
            progress.epoch_loss += self._learner.step(batch, rate)
            if time.monotonic() - saved_at >= SAVE_EVERY_S:
                self._save()
                saved_at = time.monotonic()
        return {
            "epoch": epoch,
            "loss": progress.epoch_loss / order.size,
            "learning_rate": rate_at(progress.step, samples, training),
        }

    def _accuracies(self, inference: Inference, track: Track) -> dict[str, float]:
        held_out = self._held_out
        predictions = inference.predict(held_out, self._features)
        shown = track(predictions, "Held-out questions", len(held_out))
        by_type = accuracy_by_type(held_out, {p.question_id: p.answer or "" for p in shown})
        columns = {"all": "accuracy", **_TYPES}
        accuracies = {name: by_type.get(kind, float("nan")) for kind, name in columns.items()}
        return accuracies | {"held_out": len(held_out)}

    def _close_epoch(self, row: dict[str, float]) -> None:
        self._progress.epochs.append(row)
        self._progress.epoch_loss = 0.0
        self._save()
        self._write_table()
        columns = {"held-out accuracy": "accuracy", **_TYPES}
        known = [f"{k} {row[name]:.1%}" for k, name in columns.items() if not np.isnan(row[name])]
        self._say(", ".join([f"Epoch {row['epoch']}: loss {row['loss']:.3f}", *known]))

    def _write_table(self) -> None:
        table = pd.DataFrame(self._progress.epochs)
        write_csv(self._model.checkpoint.with_name("training.csv"), table, TRAINING)

    def _save(self) -> None:
        write_checkpoint(
            self._resume,
            self._checkpoint,
            recipe=self._recipe,
            progress=asdict(self._progress),
            optimiser=self._learner.optimiser.state_dict(),
        )
