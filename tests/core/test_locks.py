import errno
import fcntl
import subprocess
import sys

import pytest

from genbounds.core.locks import is_locked, lock

HOLD = """
import pathlib, sys
from genbounds.core.locks import lock
with lock(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_lock_is_awaited_and_ends_when_its_holder_is_killed(tmp_path):
    (path := tmp_path / "claim.json").write_text("[1]")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, path], **pipes) as holder:
        holder.stdout.readline()
        assert is_locked(path)
        with lock(path, on_wait=holder.kill):
            assert holder.wait(10) == -9
            assert is_locked(path)
    assert not is_locked(path)
    assert path.read_text() == "[1]"


def test_asking_about_a_lock_makes_no_file(tmp_path):
    assert not is_locked(tmp_path / "a.lock")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_on_a_file_system_without_locks_every_attempt_succeeds(tmp_path, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, "no locks")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with lock(tmp_path / "a.lock"), lock(tmp_path / "a.lock", on_wait=pytest.fail):
        assert not is_locked(tmp_path / "a.lock")
