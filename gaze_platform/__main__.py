"""``python -m gaze_platform`` is the ``gaze`` command."""

from gaze_platform.cli import main

if __name__ == "__main__":
    main(prog_name="gaze")
