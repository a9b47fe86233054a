import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fightcam.detection.graph import Graph
from fightcam.detection.model import Card, load_model
from fightcam.errors import ModelError
from fightcam.training.export import adaboost_margin, build_model, save_model, standardised, svm_margin

CARD = Card(kind="fight", features={}, labels=["normal", "fight"], threshold=0.5)
RNG = np.random.default_rng(1)
ROWS = (RNG.normal(size=(600, 6)) * [1, 5, 0.1, 1, 1, 30] + 3).astype(np.float32)
TRUTH = (ROWS[:, 0] - 3) * (ROWS[:, 1] - 3) + RNG.normal(size=600) > 0


def boosted(depth, truth=TRUTH, card=CARD, error=0.0):
    boost = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), n_estimators=30, random_state=0)
    expected = boost.fit(ROWS[:400], truth[:400]).decision_function(ROWS)[:, None]
    graph = Graph(6)
    margin = adaboost_margin(graph, graph.input, boost)
    return build_model(graph, margin, card, (ROWS[:3], expected[:3] + error), {"a": [1, 2]}), expected


def test_svm_agrees_with_scikit_learn():
    scaler = StandardScaler().fit(ROWS[:400])
    svm = SVC(gamma=0.2).fit(scaler.transform(ROWS[:400]), TRUTH[:400])
    expected = svm.decision_function(scaler.transform(ROWS))[:, None]
    graph = Graph(6)
    margin = svm_margin(graph, standardised(graph, graph.input, scaler), svm)
    model = build_model(graph, margin, CARD, (ROWS[:3], expected[:3]))
    np.testing.assert_allclose(model.predict(ROWS), expected, atol=2e-3)  # support vectors have 16 bits


@pytest.mark.parametrize("depth", [1, 2, 4])
@pytest.mark.parametrize("truth", [TRUTH, ROWS[:, 2] > 3], ids=["hard", "solved by one tree"])
def test_adaboost_agrees_with_scikit_learn(depth, truth):
    model, expected = boosted(depth, truth)
    np.testing.assert_allclose(model.predict(ROWS), expected, atol=1e-5)


def test_a_saved_model_opens_whole(tmp_path):
    model, expected = boosted(2)
    save_model(model, tmp_path / "m.tflite")
    loaded = load_model(tmp_path / "m.tflite", "fight")
    assert loaded.card == CARD
    assert loaded.array("a").tolist() == [1, 2]
    np.testing.assert_allclose(loaded.predict(ROWS[:1]), expected[:1], atol=1e-5)
    with pytest.raises(ModelError, match="a shots model is needed"):
        load_model(tmp_path / "m.tflite", "shots")


def test_a_wrong_known_answer_is_refused():
    with pytest.raises(ModelError, match="known answer"):
        boosted(2, error=0.1)


def test_a_newer_format_is_refused():
    with pytest.raises(ModelError, match="upgrade fightcam"):
        boosted(2, card=CARD.model_copy(update={"format_version": 3}))


@pytest.mark.parametrize("kept", [0, 0.001, 0.1, 0.5, 0.99])
def test_a_cut_off_model_is_refused(tmp_path, kept):
    content = boosted(2)[0].content
    (tmp_path / "cut.tflite").write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(ModelError, match=r"cut\.tflite"):
        load_model(tmp_path / "cut.tflite", "fight")
