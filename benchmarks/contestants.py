"""One adapter per contestant: what it is given, how it is fitted and what it would ship."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

SEARCH_ROWS = 6000
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


class Peer:
    """Gets median-filled, standardised numbers and one-hot categories, prepared off the clock."""

    def __init__(self, cores: int = 1) -> None:
        self.cores = cores

    def prepare(self, train: pd.DataFrame, test: pd.DataFrame) -> tuple:
        numbers = list(train.select_dtypes("number"))
        encoder = make_column_transformer(
            (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        return encoder.fit_transform(train), encoder.transform(test)

    def fit(self, X, y):
        raise NotImplementedError

    def predict(self, fitted, X):
        return fitted.predict(X)

    def size(self, fitted) -> int:
        return len(pickle.dumps(fitted))


class TunedSVM(Peer):
    def fit(self, X, y):
        scale = 1 / (X.shape[1] * X.var())
        grid = {"C": [1, 10, 100, 1000], "gamma": [scale * k for k in (1 / 16, 1 / 4, 1, 4)]}
        rows = np.sort(np.random.default_rng(0).permutation(len(y))[:SEARCH_ROWS])
        search = GridSearchCV(SVC(), grid, cv=FOLDS, refit=False, n_jobs=self.cores)
        return SVC(**search.fit(X[rows], y[rows]).best_params_).fit(X, y)


class Logistic(Peer):
    def fit(self, X, y):
        penalties = np.logspace(-3, 2, 6)
        search = LogisticRegressionCV(Cs=penalties, cv=FOLDS, scoring="neg_log_loss", max_iter=500)
        return search.fit(X, y)


class LightGBM(Peer):
    def fit(self, X, y):
        from lightgbm import LGBMClassifier

        trees = LGBMClassifier(n_estimators=200, reg_lambda=1, n_jobs=self.cores, verbose=-1)
        return trees.fit(X, y)


class CatBoost(Peer):
    """Gets the raw frame, with a word for each missing category, as it demands."""

    def prepare(self, train, test):
        words = dict.fromkeys(train.select_dtypes(exclude="number"), "(missing)")
        return train.fillna(words), test.fillna(words)

    def fit(self, X, y):
        from catboost import CatBoostClassifier

        trees = CatBoostClassifier(thread_count=self.cores, verbose=0, allow_writing_files=False)
        return trees.fit(X, y, cat_features=list(X.select_dtypes(exclude="number")))

    def predict(self, fitted, X):
        return fitted.predict(X, thread_count=self.cores).ravel()


class EBM(CatBoost):
    predict = Peer.predict

    def fit(self, X, y):
        from interpret.glassbox import ExplainableBoostingClassifier

        return ExplainableBoostingClassifier(outer_bags=4, n_jobs=self.cores).fit(X, y)


class Polysep(Peer):
    """Gets the raw frame, so its encoding is on the clock."""

    def __init__(self, cores: int = 1, **parameters) -> None:
        self.parameters = {"n_jobs": cores, **parameters}

    def prepare(self, train, test):
        return train, test

    def fit(self, X, y):
        from polysep import MaxMinClassifier

        return MaxMinClassifier(**self.parameters).fit(X, y)

    def size(self, fitted) -> int:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.json"
            fitted.model_.save(path)
            return path.stat().st_size


CONTESTANTS = {
    "polysep": Polysep,
    "svm": TunedSVM,
    "lightgbm": LightGBM,
    "catboost": CatBoost,
    "ebm": EBM,
    "logistic": Logistic,
}
