"""Finding misalignments: everyday mistakes in an input, such as a flipped axis.

A *reading* is one way to interpret gaze, boxes or a map, such as upside down. The right reading
fits the rest of the study far better than a wrong one. A *reference* is what an input is compared
with. docs/alignment.md has the method.
"""
