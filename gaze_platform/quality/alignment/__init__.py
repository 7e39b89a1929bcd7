"""Finding everyday slips, such as a flipped axis, by trying the other readings of an input.

The right reading of gaze, boxes or a map fits the rest of the study far better than a wrong one.
"""
