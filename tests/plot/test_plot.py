from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from polysep import geometry, plot
from polysep.geometry.section import restricted, section
from polysep.model import Encoding, Highest, Numeric, Stage, Surfaces
from polysep.plot.window import Window
from tests.geometry.cases import FLAT_RULES, loan_model
from tests.models import curved_encoding, plain_encoding, random_model, slow_scores


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.mark.parametrize("rule", FLAT_RULES)
@pytest.mark.parametrize("seed", range(4))
def test_pieces_tile_the_square_and_edges_lie_on_ties(rule, seed):
    rng = np.random.default_rng(seed)
    model, directions = random_model(rule, rng), rng.normal(size=(2, 3)) * 6
    origin = -directions.sum(axis=0) / 2
    pieces, edges = section(restricted(model, origin, directions))
    area = 0
    for owner, corners in pieces:
        inside = rng.dirichlet(np.ones(len(corners)), 20) @ corners
        assert (slow_scores(model, origin + inside @ directions).argmax(axis=1) == owner).all()
        u, v = corners.T
        area += (u @ np.roll(v, -1) - v @ np.roll(u, -1)) / 2
    assert area == pytest.approx(1)
    scores = np.sort(slow_scores(model, origin + edges.reshape(-1, 2) @ directions))
    assert scores[:, -1] == pytest.approx(scores[:, -2], abs=1e-6)


@pytest.mark.parametrize("rule", [*FLAT_RULES, "vote"])
@pytest.mark.parametrize("names", [["many", "count"], ["flat", "one"], None])
def test_a_slice_through_curves_is_exact(rule, names, ax):
    rng = np.random.default_rng(1)
    model = random_model(rule, rng, curved_encoding(rng))
    window = Window.of(model, np.empty((0, 5)), names, [None, 0.5, "red", 0.2, 2])
    plane, points = window.sliced(model), rng.random((200, 2))
    assert plane.raw_scores(points) == pytest.approx(model.raw_scores(window.rows(points)))
    plot.regions(model, columns=names, ax=ax)
    if rule != "vote":
        for owner, corners in section(plane).pieces:
            inside = rng.dirichlet(np.ones(len(corners)), 5) @ corners
            assert (model.raw_scores(window.rows(inside)).argmax(axis=1) == owner).all()
        ends = section(plane).edges.reshape(-1, 2)
        scores = np.sort(model.raw_scores(window.rows(ends)))
        assert scores[:, -1] == pytest.approx(scores[:, -2], abs=1e-6)


@pytest.mark.parametrize(("offset", "places"), [(0.5, [0.5, 2.5]), (0.0, [1, 2])])
def test_a_curve_that_dips_has_two_edges_even_at_its_knots(offset, places, ax):
    dip = Numeric("x", 1.5, 1.0, 0.0, 3.0, 1.0, knots=(0.0, 1.0, 2.0, 3.0))
    encoding = Encoding((dip, Numeric("y", 0.0, 1.0, 0.0, 1.0, 1.0)))
    surfaces = Surfaces.of([[np.array([-1, 0, 1, 0, -offset])]])
    plot.regions(replace(loan_model(), encoding=encoding, surfaces=surfaces), ax=ax)
    edges = np.array(ax.collections[0].get_segments())
    assert np.unique(edges[..., 0].round(6)).tolist() == places
    assert np.abs(np.diff(edges[..., 1])) == pytest.approx(1.08)  # each spans the picture


def test_edges_are_exact_and_a_slice_is_labelled(ax):
    assert plot.regions(loan_model(), at=[0, 0, "rented"], ax=ax) is ax
    edges = np.array(ax.collections[0].get_segments())
    assert (np.isclose(edges[..., 0], 30) | np.isclose(edges[..., 1], 10)).all()
    assert np.abs(np.diff(edges, axis=1)).sum() == pytest.approx((104 - 30) + (10 + 2))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("income", "debt")
    assert "slice" in ax.get_title()


@pytest.mark.parametrize(("rule", "quadric"), [("sign", True), ("vote", False), ("highest", False)])
def test_the_fill_has_the_colour_of_the_predicted_class(rule, quadric, ax):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    rng = np.random.default_rng(2)
    model = random_model(rule, rng, plain_encoding(2, rng), quadric)
    canvas, rows = FigureCanvasAgg(ax.figure), rng.uniform(-4, 4, (300, 2))
    plot.regions(model, ax=ax)
    canvas.draw()
    x, y = ax.transData.transform(rows).astype(int).T
    pixels = np.asarray(canvas.buffer_rgba())[::-1][y, x, :3] / 255
    legend = ax.get_legend()
    tints = 0.82 + 0.18 * np.array([patch.get_facecolor()[:3] for patch in legend.get_patches()])
    seen = np.array([int(text.get_text()) for text in legend.get_texts()])
    seen = seen[np.abs(pixels[:, None] - tints).sum(axis=2).argmin(axis=1)]
    assert len(set(seen)) > 1
    assert (seen == model.predict(rows)).mean() > 0.95  # the rest fall on an edge's ink
    assert ax.get_title() == ""


def test_users_text_is_not_read_as_mathematics(ax):
    model = loan_model()
    first, *others = model.encoding.columns
    encoding = Encoding((replace(first, name="$\\nope$"), *others))
    model = replace(model, encoding=encoding, classes=np.array(["_no", "$^$"]))
    rows = pd.DataFrame([[35, 4, "rented"], [5, None, "owned"]], columns=encoding.names)
    plot.regions(model, rows, ["_no", "other"], ax=ax)
    plot.contributions(model, rows[:1], ax=ax.figure.add_subplot())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_no", r"\$^\$"]


def test_the_bars_add_up_to_the_score(ax):
    rng = np.random.default_rng(0)
    model, row = random_model("highest", rng, plain_encoding(30, rng)), rng.normal(size=30)
    widths = [bar.get_width() for bar in plot.contributions(model, row, ax=ax).patches]
    assert len(widths) < 30
    assert sum(widths) == pytest.approx(geometry.explain(model, row).score)


def test_the_path_shows_accuracy_and_the_choice(ax):
    model = replace(loan_model(), path=(Stage(1, 0.25, None), Stage(4, 0.0, 0.5, chosen=True)))
    training, validation, chosen = plot.path(model, ax=ax).lines
    assert training.get_xydata().tolist() == [[1, 0.75], [4, 1]]
    assert validation.get_xydata().tolist() == [[4, 0.5]]
    assert chosen.get_xdata()[0] == 4


def test_the_default_columns_are_those_that_weigh_most(ax):
    model = random_model("sign", np.random.default_rng(0))
    plot.regions(replace(model, surfaces=Surfaces.of([[np.array([1.0, 0, 1, 0])]])), ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x0", "x2")


@pytest.mark.parametrize("columns", [["income", "home"], ["debt", "debt"], ["debt"], "debt"])
def test_a_map_needs_two_numeric_columns(columns, ax):
    with pytest.raises(ValueError, match="two different numeric"):
        plot.regions(loan_model(), columns=columns, ax=ax)


def test_an_area_of_exact_ties_is_the_first_classs():
    first, second = np.array([[0, 0, 0, 0.5], [10, 0, 0, -8.5]]), np.array([0, 0, 0, 0.5])
    model = replace(
        loan_model(),
        encoding=plain_encoding(3, np.random.default_rng(0)),
        surfaces=Surfaces.of([[first], [second]]),
        rule=Highest(),
    )
    pieces, edges = section(restricted(model, np.zeros(3), np.eye(3)[:2]))
    assert {owner for owner, _ in pieces} == {0, 1}
    assert edges[..., 0] == pytest.approx(0.9)


def test_a_dates_ticks_are_dates(ax):
    model = loan_model()
    first, *others = model.encoding.columns
    date = replace(first, low=1.6e9, high=1.7e9, spread=3e7, date=True)
    plot.regions(replace(model, encoding=Encoding((date, *others))), ax=ax)
    assert ax.xaxis.get_major_formatter()(1_699_920_000, 0) == "2023-11-14"


def test_the_path_has_one_point_per_size(ax):
    tries = [Stage(1, 0, 0.5), Stage(1, 0, 0.25), Stage(1, 0, 0.75)]
    tries += [Stage(4, 0, 0.5, chosen=True), Stage(4, 0, 0.25)]
    validation = plot.path(replace(loan_model(), path=tuple(tries)), ax=ax).lines[1]
    assert validation.get_xydata().tolist() == [[1, 0.75], [4, 0.5]]


@pytest.mark.parametrize("quadric", [False, True])
@pytest.mark.parametrize("rule", ["sign", "highest", "vote"])
def test_a_restricted_model_scores_as_the_whole_one(rule, quadric):
    rng = np.random.default_rng(0)
    model, points = random_model(rule, rng, quadric=quadric), rng.random((50, 2))
    origin, directions = rng.normal(size=3), rng.normal(size=(2, 3))
    found = restricted(model, origin, directions).raw_scores(points)
    assert found == pytest.approx(slow_scores(model, origin + points @ directions))


def test_a_legend_of_many_classes_leaves_room_and_says_so(ax):
    rng = np.random.default_rng(0)
    surfaces = Surfaces.flat(rng.normal(size=(200, 3)), np.zeros(200))
    model = replace(random_model("highest", rng), surfaces=surfaces, classes=np.arange(200))
    legend = plot.regions(model, rng.normal(size=(200, 3)), np.arange(200), ax=ax).get_legend()
    assert (len(legend.get_texts()), legend.get_title().get_text()) == (32, "(32 of 200)")
