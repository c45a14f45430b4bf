"""Scores a classifier on a folder that has a subfolder for each class."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from bgcli.detection.recogniser import Recogniser
from bgcli.errors import UsageError
from bgcli.image.classifiers import Classifier
from bgcli.image.folders import (
    ImageBatch,
    Report,
    class_folders,
    find_class,
    no_report,
    read_batches,
)
from bgcli.media import Name
from bgcli.options import suggest


def labelled(
    classifier: Classifier, batches: Iterable[ImageBatch]
) -> Iterator[tuple[ImageBatch, list[str]]]:
    for batch in batches:
        classifier.check_fits(batch.size, batch.names[0])
        yield batch, classifier.classify_grey(list(batch.pixels))


def score_folder(
    classifier: Classifier, folder: Name, report: Report = no_report
) -> dict[str, Any]:
    """Accuracy and confusions, worst first. For a recogniser also recall and false alarms."""
    classes = class_folders(folder, least=2 if isinstance(classifier, Recogniser) else 1)
    names = _names_in_model(classifier, list(classes), folder)
    truth = [names[name] for name, paths in classes.items() for _ in paths]
    batches = read_batches([path for paths in classes.values() for path in paths], report)
    given = [label for _, labels in labelled(classifier, batches) for label in labels]
    pairs = Counter(zip(truth, given, strict=True))
    confusions = [
        {"class": right, "taken_for": wrong, "images": count}
        for (right, wrong), count in pairs.most_common()
        if right != wrong
    ]
    scores = {"accuracy": sum(pairs[name, name] for name in classifier.classes) / len(truth)}
    if isinstance(classifier, Recogniser):
        positive, rest = classifier.classes
        scores["recall"] = pairs[positive, positive] / truth.count(positive)
        scores["false_alarm"] = pairs[rest, positive] / truth.count(rest)
    return {**scores, "images": len(truth), "confusions": confusions}


def _names_in_model(classifier: Classifier, found: list[str], folder: Name) -> dict[str, str]:
    if isinstance(classifier, Recogniser):
        positive, rest = classifier.classes
        if not (own := find_class(positive, found)):
            raise UsageError(
                f"{folder} has no subfolder {positive}, the positive class; add or rename one"
            )
        return {name: positive if name == own else rest for name in found}
    names = {}
    for name in found:
        if not (known := find_class(name, classifier.classes)):
            remedy = suggest(name, classifier.classes)
            raise UsageError(f"the model has no class {name}, which {folder} holds; {remedy}")
        names[name] = known
    return names
