import numpy as np
import pandas as pd
import pytest

from benchmarks import compare, report
from benchmarks.contestants import CONTESTANTS


def test_the_error_ratio_is_a_geometric_mean_with_slack():
    errors = {"svm": [1.5, 8], "polysep": [0.5, 18], "lightgbm": [7.5, 8]}
    rows = pd.concat(
        pd.DataFrame({"set": ["a", "b"], "contestant": name, "error": own, "tested": [5000, 50]})
        for name, own in errors.items()
    ).assign(size_kb=1.0, planes=np.nan)
    ratios = compare.ratios(rows, "svm")["error"].to_dict()
    assert ratios == pytest.approx({"svm": 1, "polysep": 1, "lightgbm": 2})
    assert "| a | **0.5** | 1.5 | 7.5 |" in report.markdown(report.side_by_side(rows, "error"))


@pytest.mark.parametrize("name", ["polysep", "svm", "logistic"])
def test_a_contestant_gets_the_table_that_it_expects(name):
    assert compare.warm_up(CONTESTANTS[name]()) > 0


def test_probabilities_are_scored_against_their_own_classes():
    probabilities = np.array([[0.8, 0.2], [0.5, 0.5], [0.6, 0.4], [0.9, 0.1]])
    found = compare.probability_scores(probabilities, ["b", "a"], np.array(["b", "a", "b", "c"]))
    assert found["log_loss"] == pytest.approx(-np.log([0.8, 0.5, 0.6, 1e-6]).mean())
    assert found["auc"] == pytest.approx((0.5 + 1) / 2)
