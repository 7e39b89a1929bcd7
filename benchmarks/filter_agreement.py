"""How far the filters agree with people's and trackers' labels: fixation against all else.

python -m benchmarks.filter_agreement DATA

It needs pymovements 0.28. DATA holds these, from repositories on GitHub:

lund2013/img/, lund2013/fix_by_Zemblys2018/
    richardandersson/EyeMovementDetectorEvaluation; we used 10 of its 14 image recordings. Photo
    viewing on an SMI Hi-Speed, at 500 or 200 Hz. The slower rows keep the sample nearest each tick.
hooge2018/ETdata/, hooge2018/coderSettings/
    dcnieho/humanFixationClassification; we used 47 of its 70 trials. Tobii TX300, at 300 Hz.
tracker-exports/tobii-pro-lab/I-VT-*.tsv
    cemGr/Tobii-I-VT-Filter-Reconstruction at 44d0782; the first 5,000 rows of each. Their labels
    are those of Tobii's own filter.
"""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import combinations, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import labelled_gaze
from benchmarks.labelled_gaze import Recording, in_fixation, kappa, mean_kappa, within
from benchmarks.pymovements_peer import detect_ivt, experiment, pm
from gaze_platform.settings.method import Ivt, Method

METHODS = {
    "`ivt`": Method(filter="ivt"),
    "`ivt`, `adapt_to_noise = false`": Method(filter="ivt", ivt=Ivt(adapt_to_noise=False)),
    "`idt`": Method(filter="idt"),
    "`mean-step`": Method(filter="mean-step"),
}
#: The peer may choose from these velocity methods, thresholds in °/s and minimum durations in ms.
PEER_SETTINGS = list(product(("preceding", "fivepoint"), (15, 20, 30, 45, 70, 100), (40, 60)))


def data_sets(data: Path) -> dict[str, list[Recording]]:
    lund = list(labelled_gaze.lund2013(data))
    return {
        "Lund": lund,
        **{f"Lund, {rate} Hz": [each.thinned(rate) for each in lund] for rate in (90, 60, 30)},
        "Hooge, adults": list(labelled_gaze.hooge2018(data, "adult")),
        "Hooge, infants": list(labelled_gaze.hooge2018(data, "infant")),
        "Pro Lab, stock filter": list(labelled_gaze.pro_lab(data, "I-VT-normal")),
        "Pro Lab, custom filter": list(labelled_gaze.pro_lab(data, "I-VT-rightEye")),
    }


def peer_labels(recording: Recording, **settings: str | float) -> NDArray[np.bool_]:
    time_ms = recording.time_s * 1000
    gaze = pm.gaze.from_numpy(
        time=time_ms,
        pixel=recording.xy_px.T,
        experiment=experiment(recording.size_px, recording.screen, 1 / recording.interval_s),
    )
    spans = detect_ivt(gaze, **settings).frame.select("onset", "offset").to_numpy()
    return within(time_ms, spans + np.array([-0.01, 0.01]))


def peer_at_its_best(recordings: list[Recording]) -> float:
    return max(
        mean_kappa(
            recordings,
            partial(peer_labels, velocity=velocity, velocity_threshold=speed, minimum_duration=ms),
        )
        for velocity, speed, ms in PEER_SETTINGS
    )


def between_coders(recordings: list[Recording]) -> float:
    if len(recordings[0].coders) < 2:
        return np.nan
    pairs = [[kappa(*pair) for pair in combinations(each.coders, 2)] for each in recordings]
    return float(np.mean([np.nanmean(kappas) for kappas in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of the labelled recordings")
    data = parser.parse_args().data
    sets = data_sets(data)
    if lacking := [name for name, recordings in sets.items() if not recordings]:
        parser.error(f"{data} lacks {'; '.join(lacking)}. --help says what it must hold.")

    scores: dict[str, Callable[[list[Recording]], float]] = {
        name: partial(mean_kappa, label=partial(in_fixation, method=method))
        for name, method in METHODS.items()
    }
    scores["pymovements, defaults"] = partial(mean_kappa, label=peer_labels)
    scores["pymovements, best for the row"] = peer_at_its_best
    scores["Coder with coder"] = between_coders
    print(f"| Labels | Recordings | {' | '.join(scores)} |\n|---|{'--:|' * (len(scores) + 1)}")
    for name, recordings in sets.items():
        cells = " | ".join(f"{score(recordings):.3f}" for score in scores.values())
        print(f"| {name} | {len(recordings)} | {cells.replace('nan', '')} |", flush=True)


if __name__ == "__main__":
    main()
