import pytest

from benchmarks import interfaces, jobs
from polysep.cli.app import app


def test_every_target_and_every_command_has_a_case():
    assert set(interfaces.TARGETS) <= set(interfaces.cases())
    commands = {command.callback.__name__ for command in app.registered_commands}
    assert set(jobs.COMMANDS) == {"--help", *commands}


def test_the_filter_picks_rows_and_the_ratio_is_ours_over_the_peers(capsys):
    interfaces.run("^fit Linear, tiny$")
    _, _, row = capsys.readouterr().out.strip().splitlines()
    name, ours, peer, theirs, ratio, _ = (cell.strip() for cell in row.strip("|").split("|"))
    assert (name, peer) == ("fit Linear, tiny", "LogisticRegression")
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6}
    ours, theirs = (float(text.split()[0]) * units[text.split()[1]] for text in (ours, theirs))
    assert float(ratio) == pytest.approx(ours / theirs, rel=0.07)
