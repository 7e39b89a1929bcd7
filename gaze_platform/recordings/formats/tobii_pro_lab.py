"""Tobii Pro Lab's data export, with or without units in its headers."""

from gaze_platform.recordings.formats.eyes import CODES
from gaze_platform.recordings.formats.layout import SCREEN_PX, Layout

PRO_LAB = Layout(
    "tobii-pro-lab",
    # The export dialog chooses between milliseconds and microseconds.
    clocks={
        "recordingtimestamp([muμ]?s)?": ("ms", "us"),
        "computertimestamp([muμ]?s)?": ("ms", "us"),
        "eyetrackertimestamp([muμ]?s)?": ("us", "ms"),
    },
    columns={
        "fine_time_us": "eyetrackertimestamp([uμ]?s)?",
        "x": f"gazepointx{SCREEN_PX}",
        "y": f"gazepointy{SCREEN_PX}",
        "left_x": f"gazepointleftx{SCREEN_PX}",
        "left_y": f"gazepointlefty{SCREEN_PX}",
        "right_x": f"gazepointrightx{SCREEN_PX}",
        "right_y": f"gazepointrighty{SCREEN_PX}",
        "left_valid": "validityleft",
        "right_valid": "validityright",
        "sensor": "sensor",
        "subject": "participantname",
        "recording": "recordingname",
        "screen_width": "recordingresolutionwidth(px)?",
        "screen_height": "recordingresolutionheight(px)?",
        "event": "event",
        "event_value": "eventvalue",
        "stimulus": "presentedstimulusname presentedmedianame",
        "media": "presentedmedianame",
        "picture_left": f"presentedmediapositionx{SCREEN_PX}",
        "picture_top": f"presentedmediapositiony{SCREEN_PX}",
        "picture_width": "presentedmediawidth(px)?",
        "picture_height": "presentedmediaheight(px)?",
        **{
            f"{test}_{figure}_{unit}": f"average{test}{pattern}{ending}"
            for test in ("validation", "calibration")
            for figure, pattern in {"accuracy": "accuracy", "precision": "precisionrms"}.items()
            # A degree sign is punctuation, so that nothing is left of it.
            for unit, ending in {"deg": "(deg|degrees)?", "px": "(px|pixels)"}.items()
        },
    },
    fixations={
        "x": f"fixationpointx{SCREEN_PX}",
        "y": f"fixationpointy{SCREEN_PX}",
        "duration": "(gaze|eyemovement)eventduration(ms)?",
        "kind": "eyemovementtype",
    },
    validity=CODES,
    has_events=True,
)
