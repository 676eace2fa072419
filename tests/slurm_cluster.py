"""A real Slurm on loopback, with two nodes in three partitions. One declares two stand-in GPUs.

All its files are in one folder. Clients find it through SLURM_CONF, so nothing in /etc is written.
"""

import os
import shutil
import socket
import stat
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from support import wait_until

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch")
NODES = ("plain", "fast")
CONFIG = """\
ClusterName=genbounds-test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
GresTypes=gpu
NodeName=plain NodeHostname={host} NodeAddr=127.0.0.1 Port={plain_port} CPUs=4 RealMemory=16000
NodeName=fast NodeHostname={host} NodeAddr=127.0.0.1 Port={fast_port} CPUs=4 RealMemory=16000 \
Gres=gpu:fake:2
PartitionName=main Nodes=plain Default=YES MaxTime=INFINITE State=UP
PartitionName=short Nodes=plain MaxTime=1 State=UP
PartitionName=accelerated Nodes=fast MaxTime=INFINITE State=UP
"""


class ForeignCluster(Exception):
    pass


def refuse_foreign_config(paths):
    for path in filter(None, paths):
        if Path(path).exists():
            raise ForeignCluster(f"{path} may belong to a real cluster. Run this test elsewhere.")


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.strip()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def stop(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def cluster(folder):
    refuse_foreign_config([os.environ.get("SLURM_CONF"), "/etc/slurm/slurm.conf"])
    assert os.geteuid() == 0, "this test starts Slurm's daemons, which needs root"
    assert all(map(shutil.which, PROGRAMS)), "install slurmctld, slurmd, slurm-client and munge"
    host = socket.gethostname().split(".")[0]
    ports = {f"{name}_port": free_port() for name in ("controller", *NODES)}
    (folder / "slurm.conf").write_text(CONFIG.format(host=host, folder=folder, **ports))
    (folder / "gres.conf").write_text(f"NodeName=fast Name=gpu Type=fake File={folder}/gpu[0-1]\n")
    for number in range(2):
        os.mknod(folder / f"gpu{number}", stat.S_IFCHR | 0o600, os.makedev(1, 3))
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    for name in ("state", *(f"spool-{node}" for node in NODES)):
        (folder / name).mkdir()
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")]
    with ExitStack() as started, (folder / "daemons.log").open("w") as log:

        def start(*command):
            started.callback(stop, subprocess.Popen(command, stdout=log, stderr=log))

        started.enter_context(patch.dict(os.environ, SLURM_CONF=f"{folder}/slurm.conf"))
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge)
        wait_until((folder / "munge.socket").exists, 30)
        start("slurmctld", "-D", "-c")
        for node in NODES:
            start("slurmd", "-D", "-c", "-N", node)
        wait_until(lambda: slurm("sinfo", "-h", "-o", "%t %D") == "idle 2", 60)
        started.callback(wait_until, lambda: not slurm("squeue", "-h"), 60)
        started.callback(slurm, "scancel", "--me")
        yield
