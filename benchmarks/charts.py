"""The pictures on the benchmarks' page, as SVG."""

import io
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib.figure import Figure

_OURS, _THEIRS = "#0969da", "#8c959f"
matplotlib.rcParams.update(
    {
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "toolrail",  # the same figures give the same file
    }
)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def bars(panels: Mapping[str, Mapping[str, float]]) -> str:
    """A panel for each kind of work, with each contender's milliseconds. The first is ours."""
    rows = -(-len(panels) // 2)
    figure = Figure((9, 1.7 * rows), layout="constrained")
    for number, (title, times) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, 2, number)
        names = [name.replace("`", "") for name in times]
        drawn = axes.barh(names, list(times.values()), color=[_OURS] + [_THEIRS] * (len(names) - 1))
        axes.bar_label(drawn, fmt="{:,.1f} ms", padding=3)
        axes.set_title(title, loc="left", fontweight="bold")
        axes.set(xticks=[], xmargin=0.3)
        axes.spines["bottom"].set_visible(False)
        axes.invert_yaxis()
    return _svg(figure)


def curves(shares: Sequence[float], panels: Mapping[str, tuple[Sequence[float], float]]) -> str:
    """For each measure: ours at each share, and the baseline's."""
    figure = Figure((10, 3.6), layout="constrained")
    for axes, (title, panel) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        ours, baseline = panel
        axes.plot(shares, ours, "o-", color=_OURS, label="toolrail")
        axes.axhline(baseline, color=_THEIRS, label="create_agent, everything to the model")
        axes.set_title(title, loc="left", fontweight="bold")
        axes.set(xlabel="share of requests that rules catch", ylim=0)
        axes.xaxis.set_major_formatter("{x:.0%}")
    lines, labels = axes.get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False)
    return _svg(figure)
