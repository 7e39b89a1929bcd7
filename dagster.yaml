# For a plain "dagster dev" in this folder. A study has its own instance, in .dagster/.
telemetry:
  enabled: false
nux:
  enabled: false
