"""The forest kernel against onnxruntime, on the same features and so to the last vote."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper

from spectide.models.classifiers.forest import Forest
from spectide.models.graph.builder import Output
from spectide.models.graph.signal import Signal
from spectide.models.kernels.forest import prepare
from spectide.models.runtime.onnx_messages import value_of
from spectide.models.runtime.protos import as_model
from spectide.models.runtime.shortcuts import BUSIEST, SPAN, find_shortcuts


def noisy_forest(random, features, depth):
    """Random labels make deep trees. Some features are whole numbers, and some have outliers."""
    values = random.standard_normal((1500, features))
    values[:, ::3] = values[:, ::3].round()
    values[:, 1::3] = random.standard_cauchy(values[:, 1::3].shape)
    forest = Forest(trees=5, depth=depth).fit(values, random.integers(3, size=len(values)))
    signal = Signal.raw(np.arange(float(features)), "")
    graph = signal.graph.finish({"votes": Output(forest.apply(signal), np.float32, 3)})
    (node,) = (node for node in graph.node if node.op_type == "TreeEnsemble")
    return values.astype(np.float32), node


def stock_votes(node, values):
    given, wanted = (
        helper.make_tensor_value_info(name, 1, None) for name in (*node.input, *node.output)
    )
    model = as_model(helper.make_graph([node], "trees", [given], [wanted]))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {given.name: values})[0]


@pytest.mark.parametrize("hits", ["given", "absent", "nonsense"])
@pytest.mark.parametrize(("features", "depth"), [(2, None), (7, None), (40, None), (7, 9)])
def test_every_vote_is_that_of_onnxruntime(features, depth, hits):
    random = np.random.default_rng(features)
    seen, node = noisy_forest(random, features, depth)
    trees = {attribute.name: value_of(attribute) for attribute in node.attribute}
    splits, used = trees["nodes_splits"], trees["nodes_featureids"]
    assert depth or len(splits) > 5 * 2 * BUSIEST
    if hits == "absent":
        del trees["nodes_hitrates"]
    elif hits == "nonsense":
        trees["nodes_hitrates"] = random.choice([np.nan, -1, 0, np.inf, 3], len(splits))

    # On a split, on either side of it, and beyond all of them.
    on = np.array([random.choice(splits[used == f], 2 * SPAN + 5) for f in range(features)]).T
    far = random.choice(np.float32([-np.inf, -3e38, -0.0, 0, 3e38, np.inf]), (50, features))
    values = np.vstack([seen, on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf), far])
    vote = prepare(**trees)
    for part in values, values[:1]:
        np.testing.assert_allclose(vote(part.T).T, stock_votes(node, part), atol=2e-6)


def test_it_divides_as_onnxruntime_would():
    random = np.random.default_rng(0)
    values, node = noisy_forest(random, 7, None)
    vote = prepare(**{attribute.name: value_of(attribute) for attribute in node.attribute})
    divisors = random.choice(np.float32([-2, 0.3, 1, np.nan]), len(values))
    votes, sound = vote(values.T, divisors[None]).T, ~np.isnan(divisors)
    expected = stock_votes(node, values[sound] / divisors[sound, None])
    np.testing.assert_array_equal(votes[sound], expected)
    assert (votes.sum(axis=1) == 5).all()


def test_a_large_tree_uses_nearly_every_stop():
    """Otherwise the answers would still be right, but slow."""
    nodes = np.arange(512)
    children = np.column_stack([2 * nodes, 2 * nodes + 1]) * (nodes < 256)[:, None]
    hits = np.append(0, 1 / nodes[1:])
    features, splits = np.zeros(512, np.uint32), nodes.astype(np.float32)
    (count,) = find_shortcuts(np.array([1]), children, features, splits, hits).counts
    assert 0.95 * BUSIEST < count <= BUSIEST
