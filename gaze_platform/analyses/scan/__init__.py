"""``scan = true``: each layer and head of a network against gaze."""
