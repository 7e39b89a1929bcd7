"""The study's figures by name: for the report, for a paper and for a notebook."""

from collections.abc import Callable

from gaze_platform.report import bits_plots, gain_plots, model_plots
from gaze_platform.report.drawing import Plot
from gaze_platform.report.results import Results

PLOTS: dict[str, Callable[[Results], Plot | None]] = {
    "bits": bits_plots.bits_plot,
    "groups": bits_plots.groups_plot,
    "time": bits_plots.time_plot,
    "layers": model_plots.layers_plot,
    "probe": model_plots.probe_plot,
    "sample-size": bits_plots.sample_size_plot,
    "verdict": gain_plots.verdict_plot,
    "sensitivity": gain_plots.sensitivity_plot,
}


def plots(results: Results) -> dict[str, Plot]:
    """The plots for which the study has data."""
    return {name: plot for name, make in PLOTS.items() if (plot := make(results))}
