"""Boosts trees with LightGBM, and rewrites them for our kernels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.errors import BgcliError
from bgcli.kernels.haar.boosted_boxes import LEAF, REJECTED, Trees

Values = NDArray[np.float32]
MOST_BINS = 31


class Boosted(NamedTuple):
    trees: Trees
    tested: NDArray[np.intp]
    """The feature that each node tests."""
    running_scores: Callable[[Values], NDArray[Any]]
    """Each sample's score after each tree."""


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise BgcliError(
            f"training needs LightGBM ({error}); install bgcli with its train extra"
        ) from None
    return lightgbm


def boost(
    values: Values,
    positive: NDArray[np.bool_],
    settings: Any,
    threads: int,
    report: Callable[[], None],
) -> Boosted:
    """Both classes weigh the same in all, so that a score of 0 is the border between them."""
    lightgbm = load_lightgbm()
    weights = len(positive) / 2 / np.where(positive, positive.sum(), (~positive).sum())
    options = {
        "max_depth": settings.depth,
        "num_leaves": 2**settings.depth,
        "min_data_in_leaf": int(np.clip(len(values) // 100, 1, 20)),
        "max_bin": MOST_BINS,
        "bin_construct_sample_cnt": 3000,
        "enable_bundle": False,
        "feature_fraction": settings.feature_share,
        "seed": settings.seed,
        "num_threads": threads,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    adaboost = _DiscreteAdaBoost(positive, weights) if settings.boosting == "adaboost" else None
    if adaboost:
        options |= {"objective": "none", "learning_rate": 1.0, "min_sum_hessian_in_leaf": 1e-9}
    else:
        options |= {"objective": "binary", "boost_from_average": False, "lambda_l2": 1.0}
        options |= {"learning_rate": settings.learning_rate}
    data = lightgbm.Dataset(values, positive, weight=weights, params=options)
    if not any(data.construct().feature_num_bin(column) > 1 for column in range(values.shape[1])):
        raise _all_alike()
    booster = lightgbm.Booster(options, data)
    for _ in range(settings.trees):
        if booster.update(fobj=adaboost):
            break
        report()
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    roots = [root for root in roots if "split_feature" in root]
    if not roots:
        raise _all_alike()
    votes = np.zeros((len(roots), 2**settings.depth))
    for row, root in zip(votes, roots, strict=True):
        for leaf in _walk(root):
            if "leaf_index" in leaf:
                row[leaf["leaf_index"]] = leaf["leaf_value"]
    if adaboost:
        adaboost.advance(booster.predict(values, raw_score=True, num_threads=threads))
        votes = np.where(votes > 0, 1, -1) * np.array(adaboost.strengths[: len(roots)])[:, None]

    def running_scores(samples: Values) -> NDArray[Any]:
        leaves = booster.predict(samples, pred_leaf=True, num_threads=threads)
        scores: NDArray[Any] = votes[np.arange(len(roots)), leaves[:, : len(roots)]].cumsum(axis=1)
        return scores

    return Boosted(*_flatten(roots, votes), running_scores)


def _all_alike() -> BgcliError:
    return BgcliError("no feature tells the classes apart; train on more, and more varied, images")


class _DiscreteAdaBoost:
    """Freund and Schapire's weights, as an objective for LightGBM.

    With these derivatives a tree fits the labels by weighted least squares, so the sign of a leaf
    is its weighted majority. Only that sign is used, read from the change in LightGBM's own score.
    """

    def __init__(self, positive: NDArray[np.bool_], weights: NDArray[Any]) -> None:
        self.labels = np.where(positive, 1.0, -1.0)
        self.weights = weights.copy()
        self.strengths: list[float] = []
        self._scores: NDArray[Any] | None = None

    def __call__(self, scores: NDArray[Any], _: object) -> tuple[NDArray[Any], NDArray[Any]]:
        self.advance(scores)
        return -self.labels * self.weights, self.weights

    def advance(self, scores: NDArray[Any]) -> None:
        if self._scores is not None:
            right = np.where(scores > self._scores, 1.0, -1.0) * self.labels
            error = np.clip(self.weights[right < 0].sum() / self.weights.sum(), 1e-6, 0.5)
            self.strengths.append(0.5 * np.log((1 - error) / error))
            self.weights *= np.exp(-self.strengths[-1] * right)
            self.weights /= self.weights.mean()
        self._scores = scores.copy()


def _walk(root: dict[str, Any]) -> list[dict[str, Any]]:
    """A tree's nodes and leaves, each before its children."""
    if "split_feature" not in root:
        return [root]
    return [root, *_walk(root["left_child"]), *_walk(root["right_child"])]


def _flatten(roots: list[dict[str, Any]], votes: NDArray[Any]) -> tuple[Trees, NDArray[np.intp]]:
    nodes = [
        (tree, node)
        for tree, root in enumerate(roots)
        for node in _walk(root)
        if "split_feature" in node
    ]
    numbers = {id(node): number for number, (_, node) in enumerate(nodes)}
    sides = [(tree, node[side]) for tree, node in nodes for side in ("left_child", "right_child")]
    children = [numbers.get(id(child), LEAF) for _, child in sides]
    gains = [votes[tree, leaf["leaf_index"]] if "leaf_index" in leaf else 0 for tree, leaf in sides]
    exact = np.array([node["threshold"] for _, node in nodes])
    nearest = exact.astype(np.float32)
    trees = Trees(
        starts=np.array([*(numbers[id(root)] for root in roots), len(nodes)], np.int32),
        # Rounded down, so that every float32 falls on the same side as it did in training.
        thresholds=np.where(nearest > exact, np.nextafter(nearest, np.float32(REJECTED)), nearest),
        children=np.array(children, np.int32).reshape(-1, 2),
        votes=np.array(gains, np.float32).reshape(-1, 2),
        floors=np.full(len(roots), REJECTED, np.float32),
    )
    return trees, np.array([node["split_feature"] for _, node in nodes])
