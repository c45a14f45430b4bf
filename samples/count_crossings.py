"""Count the tracks that cross a line: count_crossings.py OBJECTS.csv x=COLUMN|y=ROW"""

import csv
import sys
from collections import Counter
from pathlib import Path

SHORTEST_TRACK = 5  # frames
DIRECTIONS = {"x": ("left", "right"), "y": ("up", "down")}


def main(objects: Path, axis: str, line: float) -> None:
    first: dict[str, float] = {}
    last: dict[str, float] = {}
    labels: dict[str, Counter[str]] = {}
    with objects.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            first.setdefault(row["track"], float(row[f"centre_{axis}"]))
            last[row["track"]] = float(row[f"centre_{axis}"])
            labels.setdefault(row["track"], Counter())[row.get("label", "object")] += 1
    counts = Counter(
        (DIRECTIONS[axis][last[track] > line], votes.most_common(1)[0][0])
        for track, votes in labels.items()
        if votes.total() >= SHORTEST_TRACK and (first[track] > line) != (last[track] > line)
    )
    for (direction, label), count in sorted(counts.items()):
        print(direction, label, count)


if __name__ == "__main__":
    axis, _, place = sys.argv[2].partition("=")
    main(Path(sys.argv[1]), axis, float(place))
