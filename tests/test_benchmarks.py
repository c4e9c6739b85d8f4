import numpy as np
import pandas as pd
import pytest

from benchmarks import compare, report


def test_the_error_ratio_is_a_geometric_mean_with_slack():
    errors = {"svm": [1.5, 8], "polysep": [0.5, 18], "lightgbm": [7.5, 8]}
    rows = pd.concat(
        pd.DataFrame({"set": ["a", "b"], "contestant": name, "error": own, "tested": [5000, 50]})
        for name, own in errors.items()
    ).assign(size_kb=1.0, planes=np.nan)
    ratios = compare.ratios(rows)["error"].to_dict()
    assert ratios == pytest.approx({"svm": 1, "polysep": 1, "lightgbm": 2})
    assert "| a | **0.50** | 1.50 | 7.50 |" in report.markdown(report.errors(rows))
