"""Run an export in the real thing, the way that its user would."""

import ctypes
import secrets
import subprocess
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import pandas as pd

from polysep import export
from polysep.export.plan import Plan

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wdouble-promotion"]
CC = ["cc", "-std=c99", *STRICT]


class Answers(NamedTuple):
    labels: list  # None for a row that got no answer
    scores: np.ndarray
    probabilities: np.ndarray


def assert_agrees(answers, model, frame):
    assert answers.labels == model.predict(frame).tolist()
    np.testing.assert_allclose(answers.scores, model.class_scores(frame), rtol=1e-10, atol=1e-11)
    np.testing.assert_allclose(answers.probabilities, model.predict_proba(frame), atol=1e-10)


def is_text(series):
    return series.dtype.kind == "O"


def cells(series):
    return [None if pd.isna(cell) else cell for cell in series.tolist()]


def numbers(series):
    if series.dtype.kind == "M":
        series = (series - pd.Timestamp(0)).dt.as_unit("us").dt.total_seconds()
    return series.to_numpy(float)


def run_c(folder, model, frame, float32=False):
    source = folder / f"{secrets.token_hex(4)}.c"  # a loaded library's name cannot be used again
    source.write_text(export.to_c(model, float32=float32, proba=True), "utf-8")
    library = source.with_suffix(".so")
    subprocess.run([*CC, "-O1", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    library, n_classes = ctypes.CDLL(library), len(model.classes)
    x, text = np.full(frame.shape, np.nan), np.full(frame.shape, None)
    for index, (_, series) in enumerate(frame.items()):
        if is_text(series):
            text[:, index] = [None if cell is None else cell.encode() for cell in cells(series)]
        else:
            x[:, index] = numbers(series)
    outs = np.full((2, len(frame), n_classes), np.nan, np.float32 if float32 else float)
    names, labels = (ctypes.c_char_p * n_classes).in_dll(library, "model_classes"), []
    assert [name.decode() for name in names] == list(map(str, model.classes))
    for row in range(len(frame)):
        given = [x[row].ctypes, (ctypes.c_char_p * frame.shape[1])(*text[row])]
        given = given[:1] if model.encoding.all_numeric else given
        label = library.model_predict(*given)
        assert library.model_scores(*given, outs[0, row].ctypes) == label
        assert library.model_probabilities(*given, outs[1, row].ctypes) == label
        labels.append(None if label < 0 else model.classes.tolist()[label])
    return Answers(labels, *outs)


def onnx_session(content):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def run_onnx(model, frame):
    content = export.to_onnx(model, scores=True)
    onnx.checker.check_model(content, full_check=True)
    session, ports = onnx_session(content), onnx.load_from_string(content).graph.input
    if model.encoding.all_numeric:
        feed = {"X": np.column_stack([numbers(series) for _, series in frame.items()])}
    else:
        feed = {}
        for port in ports:
            series = frame[port.name if port.name in frame else port.name.rstrip("_")]
            missing = port.doc_string.split("'")[1] if is_text(series) else None
            feed[port.name] = (
                numbers(series) if missing is None else series.fillna(missing).to_numpy(object)
            )
    classes = Plan.of(model).labels
    labels, scores, probabilities = session.run(["label", "scores", "probabilities"], feed)
    return Answers([c if c in classes else None for c in labels.tolist()], scores, probabilities)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def execute(self, query):
        return self.connection.execute(query)

    def store(self, frame, table):
        types = {"O": "TEXT", "M": "TIMESTAMP", "i": "BIGINT", "b": "BOOLEAN"}
        columns = [
            f"{quoted(name)} {types.get(series.dtype.kind, 'DOUBLE PRECISION')}"
            for name, series in frame.items()
        ]
        self.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.execute(f"CREATE TABLE {quoted(table)} ({', '.join(columns)})")
        dates = {n: s.astype(str).where(s.notna()) for n, s in frame.items() if s.dtype.kind == "M"}
        rows = zip(*(cells(dates.get(n, s)) for n, s in frame.items()), strict=True)
        if self.dialect == "sqlite":
            marks = ", ".join("?" * frame.shape[1])
            self.connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)
        elif self.dialect == "duckdb":
            self.connection.from_df(frame.set_axis(range(frame.shape[1]), axis=1)).create_view("df")
            self.execute(f"INSERT INTO {quoted(table)} SELECT * FROM df")
        else:
            with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def run(self, model, frame, table="rows"):
        self.store(frame.assign(position=np.arange(len(frame))), table)
        query = export.to_sql(
            model, self.dialect, table, keep=["position"], scores=True, proba=True
        )
        rows = sorted(self.execute(query).fetchall())
        figures = np.array([row[2:] for row in rows], float)
        return Answers([row[1] for row in rows], *np.split(figures, 2, axis=1))
