"""The operators of ai.onnx.ml, on models small enough to work out by hand."""

import numpy as np
import pytest
from model_files import model, operator, port, untyped
from numpy.testing import assert_allclose, assert_array_equal
from raw import arrays, dense

NAN = float("nan")
X = np.float32([[0], [1], [2], [NAN]])
LABELS = {"classlabels_ints": [5, 7]}


def load_body(kind, x, attributes):
    outputs = "label scores" if "Classifier" in kind else "y"
    node = operator(
        f"ai.onnx.ml.{kind}", "x " * len(attributes.get("inputdimensions", "x")), outputs, **attributes
    )
    onnx = model([node], [port("x", x.dtype.name, None, *x.shape[1:])], untyped(outputs))
    return {"name": "m", "onnx": onnx}


def run(raw, kind, x, **attributes):
    raw.call("load", load_body(kind, x, attributes))
    outputs = arrays(raw.call("run", {"graph": "m", "inputs": {"x": dense(x)}}))
    return outputs if len(outputs) > 1 else outputs[0]


def sigmoid(x):
    return 1 / (1 + np.exp(-np.asarray(x)))


def stumps(prefix, leaves, mode="BRANCH_LEQ", missing=0):
    """Each tree compares feature 0 with 1. `leaves` has its (target, weight) for true and for false."""
    trees, votes = range(10, 10 + len(leaves)), [vote for pair in leaves for vote in pair]
    each = {
        "nodeids": [4, 9, 2],
        "featureids": [0] * 3,
        "modes": [mode, "LEAF", "LEAF"],
        "values": [1.0] * 3,
        "truenodeids": [9, 0, 0],
        "falsenodeids": [2, 0, 0],
        "missing_value_tracks_true": [missing] * 3,
    }
    return {f"nodes_{key}": items * len(trees) for key, items in each.items()} | {
        "nodes_treeids": np.repeat(trees, 3).tolist(),
        f"{prefix}_treeids": np.repeat(trees, 2).tolist(),
        f"{prefix}_nodeids": [9, 2] * len(trees),
        f"{prefix}_ids": [target for target, _ in votes],
        f"{prefix}_weights": [float(weight) for _, weight in votes],
    }


@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize(
    ("mode", "test"),
    {
        "LEQ": np.less_equal,
        "LT": np.less,
        "GTE": np.greater_equal,
        "GT": np.greater,
        "EQ": np.equal,
        "NEQ": np.not_equal,
    }.items(),
)
def test_every_mode_with_missing_values(raw, mode, test, missing):
    y = run(
        raw,
        "TreeEnsembleRegressor",
        X,
        n_targets=1,
        **stumps("target", [((0, 1), (0, 0))], f"BRANCH_{mode}", missing),
    )
    assert_array_equal(y, np.float32(test(X, 1) | np.isnan(X) & bool(missing)), strict=True)


@pytest.mark.parametrize(
    ("function", "expected"),
    {
        "SUM": [[6, 0], [-1, 3]],
        "AVERAGE": [[3, 0], [-0.5, 1.5]],
        "MIN": [[2, 0], [-1, 3]],
        "MAX": [[4, 0], [-1, 3]],
    }.items(),
)
def test_aggregates_of_several_targets(raw, function, expected):
    trees = stumps("target", [((0, 2), (1, 3)), ((0, 4), (0, -1))])
    y = run(
        raw,
        "TreeEnsembleRegressor",
        np.float64(X[1:3]),
        n_targets=2,
        aggregate_function=function,
        base_values=[10.0, 20.0],
        **trees,
    )
    assert_array_equal(y, np.float32(expected) + np.float32([10, 20]), strict=True)


@pytest.mark.parametrize(
    ("weights", "post", "labels", "scores"),
    [
        ((0.25, 0.75), "NONE", [5, 7], [[0.75, 0.25], [0.25, 0.75]]),
        ((0.25, -2), "NONE", [7, 5], [[-0.25, 0.25], [2, -2]]),
        ((0.25, -2), "LOGISTIC", [7, 5], sigmoid([[-0.25, 0.25], [2, -2]])),
    ],
)
def test_two_classes_from_one_score(raw, weights, post, labels, scores):
    trees = stumps("class", [[(0, weight) for weight in weights]])
    label, y = run(
        raw, "TreeEnsembleClassifier", X[1:3], classlabels_int64s=[5, 7], post_transform=post, **trees
    )
    assert label.tolist() == labels
    assert_allclose(y, scores, 1e-6)


def test_a_text_label_is_its_index(raw):
    classes = ["ant", "bee", "cat"]
    label, y = run(
        raw,
        "TreeEnsembleClassifier",
        X[1:3],
        classlabels_strings=classes,
        post_transform="SOFTMAX",
        **stumps("class", [((2, np.log(2)), (1, np.log(8)))]),
    )
    assert (label.tolist(), raw.call("describe", {"name": "m"})["classes"]) == ([2, 1], classes)
    assert_allclose(y, [[0.25, 0.25, 0.5], [0.1, 0.8, 0.1]], 1e-6)


SETS = {
    "n_targets": 1,
    "tree_roots": [0],
    "nodes_featureids": [0, 0],
    "nodes_modes": np.uint8([6, 6]),
    "nodes_splits": np.float32([0, 0]),
    "nodes_missing_value_tracks_true": [0, 1],
    "nodes_trueleafs": [1, 1],
    "nodes_truenodeids": [0, 1],
    "nodes_falseleafs": [0, 1],
    "nodes_falsenodeids": [1, 2],
    "membership_values": np.float32([9, 2, 5, NAN, 1, NAN]),
    "leaf_targetids": [0, 0, 0],
    "leaf_weights": np.float32([10, 20, 30]),
}


def test_membership(raw):
    assert_array_equal(
        run(raw, "TreeEnsemble", np.float16(X), **SETS), np.float16([[30], [20], [10], [20]]), strict=True
    )


TREES = {"n_targets": 1, **stumps("target", [((0, 1), (0, 2))] * 2)}
SVC = {
    **LABELS,
    "vectors_per_class": [1, 1],
    "support_vectors": [0.0, 2.0],
    "coefficients": [1.0, -1.0],
    "rho": [0.25],
}


@pytest.mark.parametrize(
    ("kind", "attributes", "words"),
    [
        (
            "TreeEnsembleRegressor",
            TREES | {"nodes_truenodeids": [9, 0, 0, 4, 0, 0]},
            "the branches of tree 11 loop",
        ),
        ("TreeEnsembleRegressor", TREES | {"nodes_falsenodeids": [3] * 6}, "tree 10 has no node 3"),
        (
            "TreeEnsembleRegressor",
            TREES | {"nodes_featureids": [0, 0, 0, 1, 0, 0]},
            "tree 11 tests feature 1",
        ),
        ("TreeEnsembleRegressor", TREES | {"nodes_nodeids": [4, 9, 9] * 2}, "node 9 twice"),
        ("TreeEnsembleRegressor", TREES | {"nodes_modes": ["UP"] * 6}, 'mode "UP"'),
        ("TreeEnsembleRegressor", TREES | {"nodes_treeids": [0]}, "nodes_treeids has 1 items, but needs 6"),
        ("TreeEnsembleRegressor", TREES | {"target_ids": [0, 0, 0, 1]}, "names target 1"),
        ("TreeEnsembleRegressor", TREES | {"n_targets": -1}, "-1 targets"),
        ("TreeEnsemble", SETS | {"nodes_falseleafs": [0, 0], "nodes_falsenodeids": [1, 0]}, "tree 0 loop"),
        ("TreeEnsemble", SETS | {"tree_roots": [2]}, "tree 0 names node 2"),
        ("TreeEnsemble", SETS | {"nodes_truenodeids": [0, 3]}, "node 1 names leaf 3"),
        ("TreeEnsemble", SETS | {"membership_values": np.float32([1, NAN])}, "no set for node 1"),
        (
            "TreeEnsemble",
            SETS | {"membership_values": np.float32([*range(10_050), NAN, NAN])},
            "branches deep",
        ),
        ("LinearRegressor", {"coefficients": [1.0] * 3, "targets": 2}, "coefficients has 3 numbers"),
        ("LinearClassifier", {"coefficients": [1.0]}, "are both missing"),
        ("SVMClassifier", SVC | {"vectors_per_class": [3, -1]}, "cannot hold -1"),
        ("SVMClassifier", SVC | {"coefficients": [1.0]}, "for each support vector"),
        ("LabelEncoder", {"keys_int64s": [1], "values_int64s": [1, 2]}, "of one length"),
        ("OneHotEncoder", {"cats_strings": ["a"]}, "cats_strings"),
    ],
)
def test_a_broken_model_is_refused_at_load(raw, kind, attributes, words):
    assert words in raw.refusal("load", load_body(kind, X, attributes))["message"]


def test_linear_models(raw):
    x = X[:3]
    label, y = run(
        raw, "LinearClassifier", x, coefficients=[2.0], intercepts=[-1.0], post_transform="LOGISTIC", **LABELS
    )
    assert label.tolist() == [5, 7, 7]
    assert_allclose(y, sigmoid((2 * x - 1) * [-1, 1]), 1e-6)
    label, y = run(
        raw,
        "LinearClassifier",
        np.int64(x),
        coefficients=[0.0, 1.0],
        intercepts=[0.5, -1.0],
        post_transform="SOFTMAX_ZERO",
        **LABELS,
    )
    assert (label.tolist(), y[1].tolist()) == ([5, 5, 7], [1, 0])
    y = run(
        raw, "LinearRegressor", x[:2], coefficients=[0.3413447], intercepts=[0.5], post_transform="PROBIT"
    )
    assert_allclose(y, [[0], [1]], 1e-5)


@pytest.mark.parametrize(
    ("name", "kernel"),
    {
        "LINEAR": lambda x, v: x * v,
        "POLY": lambda x, v: (x * v / 2 - 1) ** 3,
        "RBF": lambda x, v: np.exp(-((x - v) ** 2) / 2),
        "SIGMOID": lambda x, v: np.tanh(x * v / 2 - 1),
    }.items(),
)
def test_support_vectors(raw, name, kernel):
    x, settings = X[:3], SVC | {"kernel_type": name, "kernel_params": [0.5, -1.0, 3.0]}
    score = kernel(x, 0) - kernel(x, 2) + 0.25
    label, y = run(raw, "SVMClassifier", x, **settings)
    assert_array_equal(label, np.where(score[:, 0] > 0, 5, 7))
    assert_allclose(y, score * [-1, 1], 1e-5)
    assert_allclose(run(raw, "SVMRegressor", x, n_supports=2, **settings), score, 1e-5)
    assert_array_equal(run(raw, "SVMRegressor", x, n_supports=2, one_class=1, **settings), np.sign(score))


def test_coupling_recovers_probabilities_that_agree(raw):
    """Each pair's score is the difference of its classes' logits."""
    x, pairs = np.float32([[0, 0, 0], [1, 2, -1], [-3, 0, 4]]), [-1.0] * 3
    label, y = run(
        raw, "SVMClassifier", x, classlabels_ints=[0, 1, 2], vectors_per_class=[1, 1, 1],
        support_vectors=np.eye(3).ravel().tolist(), coefficients=[1.0, -1.0, -1.0, 1.0, 1.0, -1.0],
        rho=[0.0] * 3, prob_a=pairs, prob_b=[0.0] * 3,
    )  # fmt: skip
    assert label[1:].tolist() == [1, 2]
    assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), atol=0.005)


M = np.float32([[3, -4], [0, 0]])


@pytest.mark.parametrize(
    ("kind", "x", "attributes", "expected"),
    [
        ("Scaler", np.int64(M), {"offset": [1.0, 2.0], "scale": [0.5]}, np.float32([[1, -3], [-0.5, -1]])),
        ("Normalizer", M, {"norm": "MAX"}, M / 3),
        ("Normalizer", M, {"norm": "L1"}, M / 7),
        ("Normalizer", M, {"norm": "L2"}, M / 5),
        (
            "Imputer",
            X,
            {"imputed_value_floats": [3.0], "replaced_value_float": NAN},
            np.float32([[0], [1], [2], [3]]),
        ),
        ("Imputer", np.int32(M), {"imputed_value_int64s": [8, 9]}, np.int32([[3, -4], [8, 9]])),
        ("Binarizer", np.int64(M), {"threshold": -0.5}, np.int64([[1, 0], [1, 1]])),
        ("OneHotEncoder", M, {"cats_int64s": [0, 3]}, np.float32([[[0, 1], [0, 0]], [[1, 0], [1, 0]]])),
        (
            "LabelEncoder",
            X,
            {"keys_floats": [2.0, NAN, 0.0], "values_int64s": [4, 5, 6]},
            np.int64([[6], [-1], [4], [5]]),
        ),
        (
            "LabelEncoder",
            np.int64(M),
            {"keys_int64s": [0], "values_floats": [0.5], "default_float": 9.0},
            np.float32([[9, 9], [0.5, 0.5]]),
        ),
        (
            "LabelEncoder",
            np.int64(M),
            {"keys_int64s": [3, 0], "values_strings": ["a", "b"]},
            np.int64([[0, -1], [1, 1]]),
        ),
        ("FeatureVectorizer", np.int32(M), {"inputdimensions": [1, 3]}, np.float32([[3, 3, -4, 0], [0] * 4])),
        ("ZipMap", M, {"classlabels_int64s": [5, 7]}, M),
    ],
)
def test_features(raw, kind, x, attributes, expected):
    assert_array_equal(run(raw, kind, x, **attributes), expected, strict=True)


def test_an_unknown_category_can_be_an_error(raw):
    assert run(raw, "OneHotEncoder", M[1], cats_int64s=[3, 0], zeros=0).tolist() == [[0, 1]] * 2
    assert raw.refusal("run", {"graph": "m", "inputs": {"x": dense(M[0])}})["code"] == "index_out_of_bounds"


def test_extracting_columns(raw):
    node = operator("ai.onnx.ml.ArrayFeatureExtractor", "x at", "y")
    raw.call(
        "load",
        {
            "name": "m",
            "onnx": model([node], [port("x", "float32", 2), port("at", "int64", None, 1)], untyped("y")),
        },
    )
    inputs = {"x": dense(M[0]), "at": [[1], [0], [-1]]}
    assert arrays(raw.call("run", {"graph": "m", "inputs": inputs}))[0].tolist() == [[-4, 3, -4]]
