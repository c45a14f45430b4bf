"""Count the tracks that cross a horizontal line: count_crossings.py OBJECTS.csv Y"""

import csv
import sys
from collections import Counter

SHORTEST_TRACK = 5  # frames


def main(objects: str, line: float) -> None:
    first: dict[str, float] = {}
    last: dict[str, float] = {}
    labels: dict[str, Counter[str]] = {}
    with open(objects, encoding="utf-8") as file:  # noqa: PTH123
        for row in csv.DictReader(file):
            first.setdefault(row["track"], float(row["centre_y"]))
            last[row["track"]] = float(row["centre_y"])
            labels.setdefault(row["track"], Counter())[row.get("label", "object")] += 1
    counts = Counter(
        ("down" if last[track] > line else "up", votes.most_common(1)[0][0])
        for track, votes in labels.items()
        if votes.total() >= SHORTEST_TRACK and (first[track] > line) != (last[track] > line)
    )
    for (direction, label), count in sorted(counts.items()):
        print(direction, label, count)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
