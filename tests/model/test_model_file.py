"""Saved models keep opening, damaged ones only raise ModelFileError, and writes are atomic."""

import copy
import json
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from polysep import ModelFileError, load
from polysep.model import file
from polysep.model.atomic import replacing
from tests.command import run, write

SAVED = Path(__file__).parents[1] / "saved_models"
EXPECTED = json.loads((SAVED / "expected.json").read_text("utf-8"))
ROWS = np.array(EXPECTED["rows"], object)
STRANGE = [None, True, -1, 0, 1, 2, 10**6, 2**63, 10**400, 0.5, -1e308, float("nan"), float("inf")]
STRANGE += ["", "vote", "1.0", "\0", "\ud800", [], [[]], [0], [[0, 99]], [-1, 3], {}, {"kind": []}]


def document(name="highest"):
    return json.loads((SAVED / f"{name}.json").read_text())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("name", EXPECTED["scores"])
def test_a_file_of_each_kind_keeps_its_scores(name, path):
    """The files are never written again. Their scores came from `slow_scores`, not the kernel."""
    model = load(SAVED / f"{name}.json")
    np.testing.assert_allclose(model.class_scores(ROWS), EXPECTED["scores"][name], atol=1e-12)
    model.save(path)
    assert load(path).class_scores(ROWS).tobytes() == model.class_scores(ROWS).tobytes()


def test_layout_does_not_matter_but_an_edit_does(path):
    content = document()
    write(path, "\ufeff" + json.dumps(content, indent=2, sort_keys=True).replace("\n", "\r\n"))
    assert load(path).n_planes == len(content["offsets"])
    content["weights"][0][0] = 0.125
    with pytest.raises(ModelFileError, match=r"changed since it was saved.*checksum"):
        load(write(path, json.dumps(content)))
    edited = load(write(path, json.dumps({**content, "checksum": None})))
    assert edited.surfaces.weights[0, 0] == 0.125


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a polysep model"),
        (pickle.dumps(os.getcwd), "not a polysep model"),
        ('{"learner": {}}', "not a polysep model"),
        ('["polysep-model"]', "not a polysep model"),
        (json.dumps(document())[:-9], "cut short"),
        (json.dumps({**document(), "version": 3}), "version 3.*upgrade"),
        ('{"format": "polysep-model", "source": ' + "[" * 10**6, "damaged"),
        (json.dumps({**document(), "source": {"a": json.loads("[" * 99 + "]" * 99)}}), "nested"),
        (json.dumps({**document(), "classes": ["a", "b" * 10**5, "c"]}), "10,000 characters"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_other_files_get_a_clear_error(path, content, message):
    with pytest.raises(ModelFileError, match=message):
        load(write(path, content))


def test_the_size_limit_holds_both_ways(path, monkeypatch):
    model = load(SAVED / "vote.json")
    monkeypatch.setattr(file, "MAX_BYTES", 500)
    with pytest.raises(ModelFileError, match="limit"):
        load(SAVED / "vote.json")
    with pytest.raises(ValueError, match="limit"):
        model.save(path)


@pytest.mark.parametrize("name", ["highest", "quadric"])
def test_damaged_bytes_raise_or_change_nothing(path, name):
    whole, rng = (SAVED / f"{name}.json").read_bytes(), np.random.default_rng(0)
    scores = load(SAVED / f"{name}.json").class_scores(ROWS)
    for _ in range(400):
        at = rng.integers(len(whole))
        patch = rng.choice(list(b'0123456789-+e.,:"[]{} \xff'), rng.integers(2)).tolist()
        tail = whole[at + rng.integers(1, 4) :] if rng.random() < 0.9 else b""
        try:
            model = load(write(path, whole[:at] + bytes(patch) + tail))
        except ModelFileError:
            continue
        np.testing.assert_array_equal(model.class_scores(ROWS), scores)


def edit_somewhere(node, rng):
    while True:
        key = list(node if isinstance(node, dict) else range(len(node)))[rng.integers(len(node))]
        if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8):
            break
        node = node[key]
    if rng.random() < 0.2:
        del node[key]
    else:
        node[key] = copy.deepcopy(STRANGE[rng.integers(len(STRANGE))])


@pytest.mark.parametrize("name", EXPECTED["scores"])
def test_any_edit_raises_or_gives_a_model_that_stays_in_bounds(path, name):
    """With no checksum to stop it. NumPy checks each index that the kernel would trust."""
    rng, loaded = np.random.default_rng(0), 0
    for _ in range(300):
        content = {**document(name), "checksum": None}
        edit_somewhere(content, rng)
        try:
            model = load(write(path, json.dumps(content)))
        except ModelFileError:
            continue
        loaded += 1
        encoded = np.zeros((1, model.encoding.width))
        faces = model.surfaces.terms(encoded) @ model.surfaces.weights.T
        assert np.isfinite(model.surfaces.polyhedron_scores(faces)).all()
        missing = np.full((1, len(model.encoding.columns)), np.nan)
        assert np.isfinite(model.raw_scores(missing)).all()
    assert 0 < loaded < 150


@pytest.mark.parametrize("source", [{"labels": ["a"]}, {"separator": 5}, {"index_base": "1"}])
def test_the_command_line_checks_the_source(path, source):
    replace(load(SAVED / "vote.json"), source=source).save(path)
    assert "model is damaged" in run("predict", path, "example:iris").error


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_alone(path, monkeypatch, fault):
    def fail(descriptor):
        raise fault

    write(path, "old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        load(SAVED / "sign.json").save(path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.skipif(os.name != "posix", reason="modes and links")
def test_a_write_keeps_the_mode_and_the_link(path):
    write(path, "old").chmod(0o600)
    (link := path.with_name("latest.json")).symlink_to(path)
    with replacing(link) as stream:
        stream.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o600,
        True,
    )
