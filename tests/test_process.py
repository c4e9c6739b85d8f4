"""The library and the command inside other people's processes: pipes, caps, forks and threads."""

import gzip
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import polysep
from polysep import MaxMinClassifier, load
from tests.command import spawn, write
from tests.model.test_model_file import SAVED

MODEL = SAVED / "highest.json"
HEADER, ROW = "size;colour;id;day\n", "1,5;red;a;02/01/2024\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or resource limits")


def imports(*words, **options):
    done = spawn("-X", "importtime", "-m", "polysep", *words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout, {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}


def test_help_imports_no_numerical_library():
    assert not imports("--help")[1] & {"numpy", "polars", "scipy", "numba", "sklearn"}


def test_predict_works_in_a_pipe_without_the_training_libraries():
    out, modules = imports("predict", MODEL, "-", input=gzip.compress((HEADER + ROW * 3).encode()))
    label = load(MODEL).predict([[1.5, "red", "a", "2024-01-02"]])[0]
    assert out.decode().split() == ["prediction", label, label, label]
    assert "polars" in modules
    assert not modules & {"sklearn", "scipy.optimize"}


@posix
def test_a_reader_that_leaves_early_causes_no_noise(tmp_path):
    data = write(tmp_path / "rows.csv", HEADER + ROW * 20_000)
    command = [sys.executable, "-m", "polysep", "predict", MODEL, data, "--proba"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(10) == b"prediction"
        process.stdout.close()
        assert process.stderr.read() == b""


CAPPED = """
import resource, sys
from tests.command import run
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for path in sys.argv[1:]:
    words = ("predict", path, "-") if path.endswith("json") else ("fit", path, "-o", path + ".json")
    print(run(*words).error)
"""


@posix
def test_past_a_limit_the_refusal_fits_under_a_cap(tmp_path):
    files = {
        "wide.csv": ("1," * 200_000 + "a\n") * 3,
        "endless-line.gz": gzip.compress(b"1" * 2**24) * 200,
        "index.svm": "1 1:1\n2 2000000000:1\n",
        "classes.csv": "x,y\n" + "".join(f"{n},c{n % 2000}\n" for n in range(6000)),
        "huge.json": '{"format": "polysep-model"',
    }
    paths = [write(tmp_path / name, content) for name, content in files.items()]
    os.truncate(paths[-1], 2**32)
    few_threads = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    done = spawn("-c", CAPPED, *paths, cwd=SAVED.parents[1], env=os.environ | few_threads)
    errors = done.stdout.decode().splitlines()
    assert ["limit" in error for error in errors] == [True] * len(paths), (errors, done.stderr)


@posix
def test_an_install_with_nowhere_to_write(tmp_path):
    """A file in the place of each folder stops even root, whom permissions do not."""
    package = tmp_path / "polysep"
    shutil.copytree(Path(polysep.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    home = write(tmp_path / "home", "")
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))
    before = set(tmp_path.rglob("*"))
    done = spawn(
        *("-m", "polysep", "predict", MODEL, "-"),
        input=(HEADER + ROW).encode(),
        cwd=tmp_path,
        env=os.environ | places,
    )
    assert (done.returncode, done.stderr, len(done.stdout.split())) == (0, b"", 2)
    assert set(tmp_path.rglob("*")) == before


FORKED = """
import multiprocessing
from sklearn.datasets import load_iris
from polysep import MaxMinClassifier

def scores():
    X, y = load_iris(return_X_y=True)
    return MaxMinClassifier(max_planes=2, n_jobs=2).fit(X, y).decision_function(X).tobytes()

parent = scores()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(scores).get(120) == parent)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by custom")
def test_a_forked_child_fits_and_predicts():
    done = spawn("-c", FORKED)
    assert done.stdout.split() == [b"True"], done.stderr


def test_threads_fit_save_load_and_predict_at_once(tmp_path):
    X, y = load_iris(return_X_y=True)

    def job(_):
        MaxMinClassifier(max_planes=2, n_jobs=2).fit(X, y).model_.save(tmp_path / "shared.json")
        return load(tmp_path / "shared.json").decision_function(X)

    alone, shared = job(0), load(tmp_path / "shared.json")
    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(job, range(4)), *pool.map(shared.decision_function, [X] * 50)]
    np.testing.assert_array_equal(found, [alone] * len(found))


@pytest.mark.parametrize("name", ["MaxMinClassifier", "load", "optimize"])
def test_the_library_refuses_a_disabled_jit(name):
    done = spawn("-c", f"from polysep import {name}", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert b"NUMBA_DISABLE_JIT is not supported" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("words", [("show", MODEL), ("fit", "example:iris", "-o", "model.json")])
def test_the_command_refuses_a_disabled_jit_in_one_line(words, tmp_path):
    done = spawn("-m", "polysep", *words, cwd=tmp_path, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    [line] = done.stderr.splitlines()
    assert line.startswith(b"Error: NUMBA_DISABLE_JIT is not supported")
    assert done.returncode == 1
