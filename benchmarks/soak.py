"""100,000 small frames through every method: python benchmarks/soak.py

The footage repeats, so a model that does not drift marks as much in late laps as in early ones.
"""

import resource

import numpy as np

import bgcli
from bgcli.jobs.bench.footage import generate, stretch
from bgcli.models import METHODS

LAP, LAPS, SETTLED = 1000, 100, 10


def main() -> None:
    frames = stretch(generate(64, 64, LAP // 2 + 1), 0, LAP)
    print("| method | foreground, laps 11-20 | last ten laps | peak memory grew by | state |")
    for algo in METHODS:
        model, shares, peaks = bgcli.create(algo, device="cpu", threads=1), [], []
        for _ in range(LAPS):
            shares.append(np.mean(model.apply_batch(frames) == 255))
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        finite = all(np.isfinite(array).all() for array in model.state_arrays().values())
        early, late = np.mean(shares[SETTLED : 2 * SETTLED]), np.mean(shares[-SETTLED:])
        cells = algo, f"{early:.4f}", f"{late:.4f}", f"{peaks[-1] - peaks[SETTLED]} KiB"
        print("|", " | ".join(cells), "|", "finite" if finite else "NOT FINITE", "|", flush=True)


if __name__ == "__main__":
    main()
