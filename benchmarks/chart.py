"""Draw the results of products.py. Needs Matplotlib.

python benchmarks/chart.py RESULTS.json docs/products.png
"""

import json
import statistics
import sys
from pathlib import Path

import matplotlib.pyplot as plt

cases = json.loads(Path(sys.argv[1]).read_text())
widths, sizes = (sorted({case[key] for case in cases}) for key in ("width", "size"))
figure, panels = plt.subplots(1, len(widths), figsize=(13, 3.4), sharey=True, layout="constrained")
for panel, width in zip(panels, widths, strict=True):
    for family in dict.fromkeys(case["family"] for case in cases):
        own = [case for case in cases if (case["family"], case["width"]) == (family, width)]
        means = [
            statistics.geometric_mean(c["speedup"] for c in own if c["size"] == s) for s in sizes
        ]
        panel.semilogx(sizes, means, "o-", label=family)
    panel.axhline(1, color="grey", linewidth=1)
    panel.set(title="SpMV" if width == 1 else f"SpMM, {width} columns", xlabel="non-zeros")
panels[0].set(ylabel="times as fast as the best peer", ylim=(0, None))
panels[0].legend(frameon=False, fontsize="small")
figure.savefig(sys.argv[2], dpi=90)
