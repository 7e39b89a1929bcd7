"""The verdict: the gaze that a model explains, in bits."""
