"""A cached kernel is compiled again when, and only when, something that it inlines changes."""

from tests.command import spawn

FILES = {
    "__init__": "",
    "settings": "OFFSET = 1\n",
    "other": "class Unrelated:\n    pass\n",
    "inner": """
from polysep.model.lanes import step

@step
def scaled(x):
    return 10 * x
""",
    "outer": """
from polysep.model.lanes import step
from toy.inner import scaled
from toy.settings import OFFSET

@step
def shifted(x):
    return scaled(x) + OFFSET
""",
    "main": """
from polysep.model.lanes import kernel
from toy.other import Unrelated
from toy.outer import shifted

@kernel()
def run(x):
    return shifted(x)
""",
}
RUN = "from toy.main import run; print(run(1), 'cached' if run.stats.cache_hits else 'compiled')"


def test_the_cache_follows_inlined_steps_and_constants(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    for name, text in FILES.items():
        (package / f"{name}.py").write_text(text)

    def answer(**edited):
        for name, text in edited.items():
            (package / f"{name}.py").write_text(text)
        done = spawn("-B", "-c", RUN, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    assert answer() == "11 compiled"
    assert answer(other="class Unrelated: ...\n", settings="OFFSET = 1\nNEW = 2\n") == "11 cached"
    assert answer(inner=FILES["inner"].replace("10", "20")) == "21 compiled"
    assert answer(settings="OFFSET = 2\n") == "22 compiled"
