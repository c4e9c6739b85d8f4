"""The Python and shell examples of the README and the manual run as written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import polysep
from tests.command import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NOT_RUN = ("pip install", "python -m benchmarks", "pytest", ".ci/run")
PLACEHOLDER = re.compile(r"\b(DATA|HOST)\b")


def blocks(page, *languages):
    return [text for kind, text in BLOCK.findall(page.read_text("utf-8")) if kind in languages]


def commands(page):
    lines = "\n".join(blocks(page, "", "sh", "bash")).replace("\\\n", "").replace(" && ", "\n")
    return [line for line in lines.splitlines() if line and not line.startswith(NOT_RUN)]


def each_page(with_examples):
    pages = filter(with_examples, PAGES)
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _with_the_files_that_examples_name():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 80, 60), "income": rng.integers(10, 90, 60)})
    sound = X["income"] > X["age"]
    loans = X.reset_index(names="id").assign(defaulted=np.where(sound, "no", "yes"))
    for name in "loans.csv", "new.csv", "new.csv.gz", "test.csv":
        loans.to_csv(name, index=False)
    Path("parts").mkdir()
    loans.rename(columns={"defaulted": "label"}).to_csv("parts/0.csv", index=False)
    for name in "train.libsvm", "test.libsvm":
        dump_svmlight_file(X.to_numpy(float), np.where(sound, 1, -1), name, zero_based=False)
    decisions = np.where(sound, "approved", "refused")
    polysep.MaxMinClassifier(1).fit(X, decisions).model_.save("model.json")


@each_page(lambda page: blocks(page, "python"))
def test_python_examples_run(page):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@each_page(commands)
@pytest.mark.usefixtures("_with_the_files_that_examples_name")
def test_shell_examples_run(page):
    for line in commands(page):
        program, *words = shlex.split(line, comments=True)
        if PLACEHOLDER.search(line):  # a synopsis cannot run, but its options must exist
            offered = run(words[0], "--help").out.split()
            assert set(re.findall(r"--[\w-]+", line)) <= {word.strip(",") for word in offered}, line
        elif program == "polysep" and not {"|", "<", ">"} & set(words):
            assert not run(*words).error, line  # in this process, which saves the start-up
        else:
            script = f'polysep() {{ "$0" -m polysep "$@"; }}\n{line}'
            subprocess.run(["bash", "-eo", "pipefail", "-c", script, sys.executable], check=True)


def test_the_api_page_has_every_public_name():
    listed = set(re.findall(r"^::: (\S+)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE))
    public = [*polysep.__all__, "export", "geometry", "optimize", "plot"]
    assert {f"polysep.{name}" for name in public} <= listed
