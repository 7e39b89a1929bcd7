"""The method's rules and I-VT as slow, plain loops: references that share no code with the product.

A sample is ``(time_s, x, y)``, with NaN where the eyes were lost. A trial is a row of a trials
file, as a dict with ``image_top_px``.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import groupby, pairwise
from statistics import fmean, median


def distinct(rows):
    """In time order, the first row of each stamp."""
    first = {}
    for row in rows:
        first.setdefault(row[0], row)
    return [first[stamp] for stamp in sorted(first)]


def interval_ms(samples):
    return 1000 * median(later[0] - earlier[0] for earlier, later in pairwise(samples))


def by_trial(samples, trials):
    """The samples of each of the trials, which are in time order."""
    stamps, owner = [sample[0] for sample in samples], {}
    for number, trial in enumerate(trials):
        rows = range(bisect_left(stamps, trial["start_s"]), bisect_right(stamps, trial["end_s"]))
        owner.update(dict.fromkeys(rows, number))
    groups = [[] for _ in trials]
    for row in sorted(owner):
        groups[owner[row]].append(samples[row])
    return groups


def on_picture(x, y, trial):
    """The place from 0 to 1 on the drawn picture, or why there is none."""
    if math.isnan(x) or math.isnan(y):
        return "lost"
    x, y = x - trial["image_left_px"], y - trial["image_top_px"]
    width, height = trial["image_width_px"], trial["image_height_px"]
    return (x / width, y / height) if 0 <= x < width and 0 <= y < height else "off_image"


def mean_step(groups, trials):
    """For each trial, the fate of each sample."""
    steps = []
    for samples, trial in zip(groups, trials, strict=True):
        steps.append([])
        before = None
        for _, x, y in samples:
            if isinstance(place := on_picture(x, y, trial), str):
                steps[-1].append(place)
            else:
                steps[-1].append(math.dist(before, (x, y)) if before else "kept")
                before = x, y
    mean = fmean([step for each in steps for step in each if not isinstance(step, str)] or [0])
    return [
        [s if isinstance(s, str) else "saccade" if s > mean else "kept" for s in each]
        for each in steps
    ]


def holders(place, size, boxes, rule):
    """The regions that get the time of a place from 0 to 1."""
    x, y = (round(share * side, 6) for share, side in zip(place, size, strict=True))
    holding = [
        (round((x2 - x1) * (y2 - y1), 6), number)
        for number, (x1, y1, x2, y2) in enumerate(boxes)
        if x1 <= x < x2 and y1 <= y < y2
    ]
    return [number for _, number in (sorted(holding)[:1] if rule == "smallest" else holding)]


def dwell(points, size, boxes, rule):
    """Time per region, from pairs of a place and a duration."""
    times = Counter()
    for place, duration_ms in points:
        for region in holders(place, size, boxes, rule):
            times[region] += duration_ms
    return dict(times)


def ground_truth(views, min_dwell_ms, min_votes=None):
    """One question's ``{region: (votes, relevance)}``, from each subject's dwell and kept time."""
    if len(views) < 2:
        return {}
    votes, relevance = Counter(), defaultdict(float)
    for times, kept_ms in views:
        for region, time_ms in times.items():
            votes[region] += time_ms > 0 and time_ms >= min_dwell_ms - 1e-6
            relevance[region] += time_ms / kept_ms / len(views) if time_ms else 0
    return {
        region: (count, relevance[region])
        for region, count in votes.items()
        if (count >= min_votes if min_votes else count > len(views) / 2)
    }


def ivt(samples, trial, screen, step_ms):
    """The first and last of one trial's samples in each fixation, by the default ``ivt``.

    It leaves out the rule on repeated positions, so it is for gaze with noise.
    """
    seen = [row for row, (_, x, y) in enumerate(samples) if not math.isnan(x + y)]
    time_ms = {row: samples[row][0] * 1000 for row in seen}
    place = {row: _degrees(*samples[row][1:], trial, screen) for row in seen}
    segments = [seen[:1]]
    for before, row in pairwise(seen):
        if time_ms[row] - time_ms[before] - step_ms > 75.01:
            segments.append([])
        segments[-1].append(row)
    segments = [segment for segment in segments if len(segment) > 1]
    slow = _slow(segments, place, step_ms)

    def lasts(rows, duration_ms):
        return time_ms[rows[-1]] - time_ms[rows[0]] + step_ms >= duration_ms - 0.01

    def centre(rows):
        return sum(place[row] for row in rows) / len(rows)

    spans = []
    for segment in segments:
        runs = [list(rows) for is_slow, rows in groupby(segment, slow.get) if is_slow]
        before = None
        for rest in (run for run in runs if lasts(run, 20)):
            soon = before and time_ms[rest[0]] - time_ms[before[-1]] - step_ms <= 75.01
            if soon and abs(centre(rest) - centre(before)) < 0.5:
                spans[-1] = spans[-1][0], rest[-1]
            else:
                spans.append((rest[0], rest[-1]))
            before = rest
    return [span for span in spans if lasts(span, 60)]


def _degrees(x, y, trial, screen):
    x_cm = (x / trial["screen_width_px"] - 0.5) * screen.width_cm
    y_cm = (y / trial["screen_height_px"] - 0.5) * screen.height_cm
    return complex(*(math.degrees(math.atan2(cm, screen.distance_cm)) for cm in (x_cm, y_cm)))


def _slow(segments, place, step_ms):
    """Whether each row's speed is below the threshold of its stretch of one to two seconds."""
    paths = [[place[row] for row in segment] for segment in segments]
    items = [
        (row, path, at)
        for segment, path in zip(segments, paths, strict=True)
        for at, row in enumerate(segment)
    ]
    parts, slow = max(int(len(items) * step_ms // 1000), 1), {}
    for part in range(parts if items else 0):
        stretch = items[part * len(items) // parts : (part + 1) * len(items) // parts]
        noise = _scatter([_velocity(path, at, 1, step_ms) for _, path, at in stretch])
        half = max(min((4 * noise / 20) ** (2 / 3), 40 / step_ms), 10 / step_ms, 1)
        velocities = [_velocity(path, at, half, step_ms) for _, path, at in stretch]
        threshold = min(max(4 * _scatter(velocities), 20), 40)
        slow |= {item[0]: abs(v) < threshold for item, v in zip(stretch, velocities, strict=True)}
    return slow


def _velocity(path, at, half, step_ms):
    """Weighted mean positions after and before ``at``, over the time between those means."""
    half = min(half, len(path) // 2)
    reach = math.ceil(half)
    at = min(max(at, reach), len(path) - reach)
    weights = [min(half - k, 1) for k in range(reach)]
    moved = sum(w * (path[at + k] - path[at - 1 - k]) for k, w in enumerate(weights))
    return moved / sum(w * (2 * k + 1) * step_ms / 1000 for k, w in enumerate(weights))


def _scatter(vectors):
    picks = [vectors[int(len(vectors) * ((pick + 0.5) / 63))] for pick in range(63)]
    middle = complex(median(v.real for v in picks), median(v.imag for v in picks))
    return median(abs(v - middle) for v in picks)
