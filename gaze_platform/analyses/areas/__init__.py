"""What a model misses: the gaze on labelled areas, against what the model leads one to expect."""
