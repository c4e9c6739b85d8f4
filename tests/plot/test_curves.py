import re
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from polysep import plot
from polysep.model import Categorical, Encoding, Numeric, Surfaces
from tests.command import run
from tests.geometry.cases import loan_model
from tests.model.test_points_table import AGE, HOME, one_surface
from tests.models import RULES, curved_encoding, curved_table, random_model

FACE = [0.5, -0.25, 0.1, 1, -1, 0.2]


def drawn(model, X=None, **options):
    figure = plot.curves(model, X, figure=Figure(), **options)
    figure.draw_without_rendering()
    return figure


def lines_of_width(ax, width):
    return [line.get_xydata() for line in ax.lines if line.get_linewidth() == width]


def test_panels_show_the_points_with_the_most_important_first():
    home, age = drawn(one_surface((AGE, HOME), FACE, temperature=0.5)).axes
    assert [bar.get_height() for bar in home.patches] == [2, -2]
    assert [label.get_text() for label in home.get_xticklabels()] == ["owned", "rented"]
    [curve] = lines_of_width(age, 2)
    assert curve.tolist() == [[18, -1], [20, -1], [30, 0], [60, -0.5], [80, -0.5]]
    assert [line.get_ydata()[0] for line in age.lines if line.get_marker() == "D"] == [0.2]
    assert home.get_ylim() == age.get_ylim()


def test_a_face_that_differs_is_drawn_and_explained():
    assert "differ" not in drawn(one_surface((AGE, HOME), [FACE, FACE])).get_supxlabel()
    figure = drawn(one_surface((AGE, HOME), [FACE, FACE], [3, *FACE[1:]]), columns=["age"])
    [thin] = lines_of_width(figure.axes[0], 0.7)
    assert thin[0].tolist() == [18, -3]
    assert "differ" in figure.get_supxlabel()


def test_the_grey_bars_are_of_the_rows_or_else_of_training():
    def heights(ax):
        return [path.vertices[:, 1].max() for path in ax.collections[0].get_paths()]

    model = one_surface((AGE, HOME), FACE)
    home, age = drawn(model).axes
    assert heights(home) == pytest.approx([0.3, 0.3])
    assert not age.collections  # it stores no deciles
    home, age = drawn(model, {"age": [20, 20, 70], "home": ["owned", "owned", "rented"]}).axes
    assert heights(home) == pytest.approx([0.3, 0.15])
    assert heights(age) == pytest.approx([0.3, *[0] * 28, 0.15])
    stored = replace(AGE, deciles=tuple(np.linspace(20, 60, 9)))
    assert drawn(one_surface((stored, HOME), FACE)).axes[1].collections


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_and_kind_of_column_draws(rule):
    rng = np.random.default_rng(0)
    encoding = curved_encoding(rng)
    model, table = random_model(rule, rng, encoding), curved_table(encoding, 50, rng)
    figure = drawn(model, table, max_columns=4, at=[None, 9, "new", 0, 1])
    assert len(figure.axes) == 4
    assert "4 of the 5 columns" in figure.get_supxlabel()
    assert all(any(line.get_linestyle() == ":" for line in ax.lines) for ax in figure.axes)


def test_many_levels_dates_and_users_text():
    levels = Categorical("$\\nope$", tuple((f"$^{code}^$",) for code in range(2000)))
    date = replace(AGE, low=1.6e9, high=1.7e9, spread=3e7, date=True, knots=(1.6e9, 1.7e9))
    model = one_surface((levels, date), [*np.linspace(-9, 9, 2000), 1, 0, 0])
    bars, curve = drawn(replace(model, classes=np.array(["_a", "$^$"]))).axes
    assert (len(bars.patches), bars.get_xlabel()) == (10, "and 1,990 more levels")
    assert curve.xaxis.get_major_formatter()(1_699_920_000, 0) == "2023-11-14"


def test_only_levels_with_points_are_counted_as_in_the_table():
    levels = Categorical("code", tuple((f"c{code}",) for code in range(300)))
    face = np.r_[np.linspace(1, 2, 100), np.zeros(201)]
    model = one_surface((levels,), [face, face, np.where(face, face, 0.1)])
    listed, more = str(model).split(" more levels")[0].rsplit("(", 1)
    assert len(re.findall(r" c\d+ ", listed)) + int(more) == 100
    [bars] = drawn(model).axes
    assert (len(bars.patches), bars.get_xlabel()) == (10, "and 90 more levels")


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize(("placeholder", "points"), [(9999, 3), (-999, 0)])
def test_a_placeholder_is_drawn_beside_the_real_range(given, placeholder, points):
    cells = np.append(np.random.default_rng(0).integers(0, 60, 700), [placeholder] * 300)
    low, *deciles, high = np.quantile(cells, np.linspace(0, 1, 11), method="nearest").tolist()
    knots, deciles = (0.0, 59.0, 9999.0)[: 2 + (placeholder > 0)], tuple(deciles)
    months = Numeric("months", 0.0, 1.0, low, high, 1.0, True, knots=knots, deciles=deciles)
    model = one_surface((months,), [*[1, 2][: len(knots) - 1], 0])
    [ax] = drawn(model, {"months": cells} if given else None, at=[placeholder]).axes
    assert lines_of_width(ax, 2)[0].tolist() == [[0, 0], [59, 1]]
    assert np.ptp(ax.get_xlim()) < 80
    [(place, height)] = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "D"]
    assert height == points
    assert [label.get_text() for label in ax.get_xticklabels(minor=True)] == [str(placeholder)]
    assert [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == ":"] == [place]


def test_what_has_no_curve_is_refused():
    with pytest.raises(ValueError, match="quadric"):
        drawn(random_model("sign", np.random.default_rng(0), quadric=True))
    with pytest.raises(ValueError, match="'home' gives no points"):
        drawn(one_surface((AGE, HOME), [1, 0, 0, 0, 0, 0]), columns=["home"])
    with pytest.raises(ValueError, match="no curve"):
        drawn(one_surface((AGE, HOME), np.zeros(6)))
    with pytest.raises(ValueError, match="nope"):
        drawn(loan_model(), columns=["nope"])


@pytest.mark.parametrize(
    ("curved", "options", "kind"),
    [
        (True, "", "curves"),
        (True, "rows.csv", "curves"),
        (True, "--columns age debt", "regions"),
        (True, "rows.csv --row 1", "regions"),
        (True, "rows.csv --kind curves --columns Age debt --row 1", "curves"),
        (False, "rows.csv", "regions"),
        (False, "--kind curves", "curves"),
    ],
)
def test_the_command_picks_the_kind(curved, options, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    age = replace(AGE, knots=(20.0, 60.0) * curved)
    encoding = Encoding((age, replace(age, name="debt")))
    surfaces = Surfaces.of([[np.arange(5.0)]])
    replace(loan_model(), encoding=encoding, surfaces=surfaces).save("model.json")
    pd.DataFrame({"age": [25, 50], "debt": [30, 40]}).to_csv("rows.csv", index=False)
    with mock.patch.object(plot, kind, wraps=getattr(plot, kind)) as draw:
        assert not run("plot", "model.json", *options.split(), "-o", "out.png").error
    assert draw.called
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
