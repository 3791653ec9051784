"""Draw docs/images/leads.png from the table in docs/performance.md, where the figures stand."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[1] / "docs"
ROW = re.compile(r"^\| `(\w+)` \|[^|]+\| ([^|]+) \|[^|]+\|[^|]+\| ([\d.]+)x \|", re.MULTILINE)

if __name__ == "__main__":
    rows = sorted(ROW.findall((DOCS / "performance.md").read_text("utf-8")), key=lambda row: float(row[2]))
    leads = [float(lead) for *_, lead in rows]
    figure = Figure(figsize=(7.5, 6.5), layout="constrained")
    axes = figure.subplots()
    colours = ["#0072B2" if lead >= 1 else "#D55E00" for lead in leads]
    axes.barh([name for name, *_ in rows], [lead - 1 for lead in leads], left=1, color=colours)
    for place, (_, peer, lead) in enumerate(rows):
        axes.text(max(float(lead), 1) * 1.05, place, f"{lead}x  {peer}", va="center", fontsize=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.8, 70), xlabel="The fastest peer's time over logitkit's, at the same accuracy")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1x", "2x", "5x", "10x", "20x", "50x"])
    axes.margins(y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "leads.png", dpi=110)
