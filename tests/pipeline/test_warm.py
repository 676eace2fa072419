import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from genbounds.pipeline.warm import warm_process


@pytest.fixture(scope="module")
def warm():
    with warm_process(["numpy.random", "no_such_module"]) as process:
        yield process


@pytest.fixture
def run(warm, tmp_path):
    def run(code, name="job"):
        script = tmp_path / f"{name}.py"
        script.write_text(
            f"import os, sys, pathlib\nHERE = pathlib.Path({str(tmp_path)!r})\n{code}"
        )
        return warm.run(str(script))

    return run


@pytest.mark.parametrize(
    ("code", "succeeds"),
    [
        ("assert 'numpy.random' in sys.modules and __name__ == '__main__'", True),
        ("sys.exit(0)", True),
        ("sys.exit(3)", False),
        ("1 / 0", False),
        ("os.kill(os.getpid(), 9)", False),
        ("raise KeyboardInterrupt", False),
    ],
)
def test_a_job_ends_as_a_script_would(run, code, succeeds):
    assert run(code) is succeeds


def test_a_job_has_the_present_environment_one_thread_and_no_folder_of_the_user(run, monkeypatch):
    monkeypatch.setenv("SET_LATE", "yes")
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert run("assert (os.environ['SET_LATE'], os.environ['OMP_NUM_THREADS']) == ('yes', '1')")
    assert run(f"assert not {{'', {os.getcwd()!r}}} & set(sys.path)")  # noqa: PTH109


def test_jobs_share_no_state_and_no_unseeded_noise(run, tmp_path):
    draw = "import numpy; assert not hasattr(numpy, 'mark'); numpy.mark = 1\n"
    draw += "(HERE / f'{numpy.random.rand()}.drawn').touch()"
    for _ in range(2):
        assert run(draw)
    assert len(list(tmp_path.glob("*.drawn"))) == 2


def test_jobs_run_side_by_side(run):
    meet = """
import time
(HERE / "{}").touch()
for _ in range(3000):
    if (HERE / "{}").exists():
        sys.exit(0)
    time.sleep(0.01)
sys.exit(1)
"""
    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(run, (meet.format("a", "b"), meet.format("b", "a")), "xy"))
