# GAZE_STUDY names the study; see "Without gaze ui" in docs/running.md.
load_from:
  - python_module:
      module_name: gaze_platform.definitions
