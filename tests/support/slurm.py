"""A real one-node SLURM without accounting, in network, mount and process namespaces of its own."""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from support.project import wait_until

PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
NAMESPACES = ["--net", "--mount", "--pid"]

SETTINGS = """\
ClusterName=tests
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
KillWait=5
MessageTimeout=60
MinJobAge=3600
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=256000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=cpu Nodes=ALL State=UP
PartitionName=gpu Nodes=ALL State=UP
PartitionName=urgent Nodes=ALL State=UP PriorityTier=2
"""
# SLURM counts any two device files as two GPUs.
GPUS = "Name=gpu File=/dev/null Flags=nvidia_gpu_env\nName=gpu File=/dev/zero Flags=nvidia_gpu_env\n"
# Without a second address, the resolver takes the machine to have no IPv4.
START = """\
set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mount --bind etc /etc/slurm
munged --force --key-file=$PWD/munge.key --socket=$PWD/munge.socket --pid-file=$PWD/munge.pid \
    --log-file=$PWD/munge.log --seed-file=$PWD/munge.seed
slurmctld -D &
slurmd -D -N {host} &
touch started
read -r _
"""


class Cluster:
    def __init__(self, process):
        self._process = process

    def inside(self, *command, folder="/"):
        """The arguments that run a command on the submit host."""
        first = psutil.Process(self._process.pid).children()[0].pid
        return ["nsenter", f"--target={first}", *NAMESPACES, "env", f"--chdir={folder}", *map(str, command)]

    def ask(self, *command, check=True):
        return subprocess.run(self.inside(*command), capture_output=True, text=True, timeout=120, check=check).stdout

    def jobs(self):
        """Every job that the workflow has submitted, in order."""
        fields = {"id": "%i", "rule": "%k", "state": "%T", "partition": "%P", "memory": "%m", "time": "%l"}
        lines = self.ask("squeue", "--states=all", "--noheader", "--sort=i", f"--format={'|'.join(fields.values())}")
        jobs = [dict(zip(fields, line.split("|"), strict=True)) for line in lines.splitlines()]
        return [job for job in jobs if job["rule"].startswith("rule_")]


@contextmanager
def one_node_cluster():
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
    if missing := [name for name in programs if not shutil.which(name, path=PATH)]:
        pytest.skip(f"{missing[0]} is not installed: .ci/install-slurm installs what the SLURM tests need")
    if os.geteuid() != 0:
        pytest.skip("starting SLURM needs root")
    if subprocess.run(["unshare", *NAMESPACES, "--fork", "--mount-proc", "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow private namespaces, which the SLURM tests run in")

    host = socket.gethostname().partition(".")[0]
    with tempfile.TemporaryDirectory(prefix="slurm-") as name:  # a socket's path must be short
        folder = Path(name)
        for part in ("etc", "state", "spool"):
            (folder / part).mkdir()
        (folder / "etc/slurm.conf").write_text(SETTINGS.format(host=host, folder=folder))
        (folder / "etc/gres.conf").write_text(GPUS)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o400)
        # When its input closes the shell ends, and with it every process in the namespace.
        command = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "bash", "-c", START.format(host=shlex.quote(host))]
        with (
            (folder / "start.log").open("w") as log,
            subprocess.Popen(
                command, cwd=folder, env={"PATH": PATH}, stdin=subprocess.PIPE, stdout=log, stderr=log
            ) as process,
        ):
            cluster = Cluster(process)

            def is_up():
                assert process.poll() is None, (folder / "start.log").read_text()
                return (folder / "started").exists() and "idle" in cluster.ask(
                    "sinfo", "-ho", "%T", check=False
                ).split()

            try:
                wait_until(is_up, 90)
            except AssertionError as error:
                raise AssertionError((folder / "start.log").read_text()[-3000:]) from error
            yield cluster
