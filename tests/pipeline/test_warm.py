import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT

from genbounds.pipeline.warm import ONE_THREAD, warm_process


@pytest.fixture(scope="module")
def warm():
    with warm_process(["numpy.random", "no_such_module"], ["known"]):
        yield


@pytest.fixture
def run(warm, tmp_path):
    (tmp_path / "scripts").mkdir()

    def run(code, stage="job", key="known", **variables):
        (tmp_path / "scripts" / f"{stage}.py").write_text(
            f"import os, sys, pathlib\nHERE = pathlib.Path({str(tmp_path)!r})\n{code}"
        )
        variables |= {"GENBOUNDS_ROOT": str(tmp_path), "GENBOUNDS_PLAN": "plan.json"}
        command = [sys.executable, "-IS", ROOT / "workflow" / "start_job.py", stage, key]
        return not subprocess.run(command, env=os.environ | ONE_THREAD | variables).returncode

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


@pytest.mark.parametrize(
    ("key", "threads", "is_forked"),
    [("known", "1", True), ("known", "8", False), ("new", "1", False)],
)
def test_forked_or_not_a_job_starts_alike(run, key, threads, is_forked):
    code = f"""
assert ("numpy.random" in sys.modules) == {is_forked}
assert sys.argv[1:] == ["plan.json", {key!r}]
assert os.environ["OMP_NUM_THREADS"] == {threads!r}
assert not {{"", os.getcwd(), str(HERE / "scripts")}} & set(sys.path)
"""
    assert run(code, key=key, OMP_NUM_THREADS=threads)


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
