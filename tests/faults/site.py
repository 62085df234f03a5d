"""A small lab to break: a database, a web process, and machines with one worker each."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

from sqlalchemy import select

from evoscope.queue import presence
from evoscope.storage.models import Job, State, Worker
from tests.faults.poisoned import POISON_SEED
from tests.support.postgres import Cluster
from tests.support.servers import Server, environment, spec, wait_for

TIMEOUT = 3
DISK_MEGABYTES = 900
# Both ends are in network namespaces of the fault run's own.
DATABASE_ADDRESS, REMOTE_ADDRESS = "198.18.0.1", "198.18.0.2"


def shell(command):
    subprocess.run(command.split(), check=True)


class Machine:
    def __init__(self, env, log, prefix=()):
        self.command = [*prefix, sys.executable, "-m", "tests.faults.poisoned", "worker", "--processes", "1"]
        self.env, self.log = env, log
        self.start()

    def start(self):
        with self.log.open("a") as log:
            options = {
                "stdout": log,
                "stderr": log,
                "start_new_session": True,
                "cwd": Path(__file__).parents[2],
            }
            self.process = subprocess.Popen(self.command, env=self.env, **options)

    def owns(self, pid):
        with contextlib.suppress(ProcessLookupError):
            return os.getpgid(pid) == self.process.pid
        return False

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Site:
    """With `isolated`, this process has mount and network namespaces of its own, and may use both."""

    def __init__(self, folder, postgresql, isolated):
        self.stack = contextlib.ExitStack()
        self.disk = Path(folder) / "disk"
        self.disk.mkdir()
        self.isolated = isolated
        self.poisoned = []
        if isolated:
            shell(f"mount -t tmpfs -o size={DISK_MEGABYTES}m tmpfs {self.disk}")
            self.stack.callback(shell, f"umount --lazy {self.disk}")
        self.cluster = self._start_cluster() if postgresql else None
        url = self.cluster.new_database() if postgresql else f"sqlite:///{self.disk}/evoscope.sqlite"
        self.web = Server(Path(folder) / "web", url, workers=0, worker_timeout=TIMEOUT)
        self.stack.callback(self.web.close)

        def machine(name, machine_url, prefix=()):
            env = environment(Path(folder) / name, machine_url, worker_timeout=TIMEOUT, log_level="info")
            started = Machine(env, Path(folder) / f"{name}.log", prefix)
            self.stack.callback(started.kill)
            return started

        self.machines = [machine("near", url)]
        if postgresql and isolated:
            far_url = url.replace("127.0.0.1", DATABASE_ADDRESS)
            self.machines.append(machine("far", far_url, ["nsenter", f"--net={self.far_network}"]))
        else:
            self.machines.append(machine("far", url))

    def _start_cluster(self):
        options = "-c max_wal_size=128MB"
        if self.isolated:
            self._connect_far_network()
            options += f" -c listen_addresses=127.0.0.1,{DATABASE_ADDRESS}"
        (self.disk / "postgres").mkdir()
        cluster = Cluster(options, self.disk / "postgres")
        with (cluster.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write(f"host all all {REMOTE_ADDRESS}/32 scram-sha-256\n")
        cluster.run("pg_ctl", "reload")
        self.stack.callback(cluster.remove)
        return cluster

    def _connect_far_network(self):
        holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
        self.stack.callback(holder.kill)
        self.far_network = Path(f"/proc/{holder.pid}/ns/net")
        wait_for(lambda: self.far_network.readlink() != Path("/proc/self/ns/net").readlink())
        shell(f"ip link add near type veth peer name far netns {holder.pid}")
        self.stack.callback(shell, "ip link delete near")
        shell(f"ip address add {DATABASE_ADDRESS}/30 dev near")
        shell("ip link set near up")
        shell(f"nsenter --net={self.far_network} ip address add {REMOTE_ADDRESS}/30 dev far")
        self._set_far_link("up")

    def _set_far_link(self, state):
        shell(f"nsenter --net={self.far_network} ip link set far {state}")

    def wait_until_sound(self):
        def ready():
            with self.web.database() as session:
                pids = [worker.pid for worker in presence.alive(session) if worker.ready]
            return all(any(map(machine.owns, pids)) for machine in self.machines)

        wait_for(ready, seconds=300)

    def busy_worker(self, machine):
        """The process id of the machine's worker, if it is in the middle of a run."""
        busy = select(Worker.pid).join(Job, Job.worker_id == Worker.id)
        with self.web.database() as session:
            pids = session.scalars(busy.where(Job.state == State.RUNNING, Job.progress < 0.7)).all()
        return next(filter(machine.owns, pids), None)

    def _wait_until_given_up(self, pid):
        def known():
            with self.web.database() as session:
                return session.scalar(select(Worker.id).where(Worker.pid == pid))

        wait_for(lambda: not known())

    def faults(self):
        found = [self.kill_worker, self.freeze_worker, self.kill_machine, self.kill_web, self.poison_job]
        found.append(self.restart_database if self.cluster else self.lock_database)
        if self.isolated:
            found += [self.fill_disk, *([self.cut_off_worker] if self.cluster else [])]
        return found

    # Each fault gets the far machine's busy worker, and returns once the cause is removed.

    def kill_worker(self, pid):
        os.kill(pid, signal.SIGKILL)

    def freeze_worker(self, pid):
        os.kill(pid, signal.SIGSTOP)
        self._wait_until_given_up(pid)
        # On SQLite, a worker that froze with the write lock has been killed by its supervisor.
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)

    def kill_machine(self, _pid):
        self.machines[-1].kill()
        self.machines[-1].start()

    def kill_web(self, _pid):
        self.web.kill()
        self.web.start()

    def poison_job(self, _pid):
        experiment, [run] = self.web.launch(spec(seeds=[POISON_SEED]))
        self.poisoned.append(run)
        self.web.wait(experiment)

    def restart_database(self, _pid):
        self.cluster.stop("immediate")
        time.sleep(TIMEOUT + 1)
        self.cluster.start()

    def lock_database(self, _pid):
        with contextlib.closing(sqlite3.connect(self.disk / "evoscope.sqlite", timeout=60)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            time.sleep(TIMEOUT + 1)

    def cut_off_worker(self, pid):
        self._set_far_link("down")
        self._wait_until_given_up(pid)
        self._set_far_link("up")

    def fill_disk(self, _pid):
        if not self.cluster:
            # SQLite would otherwise write into the room that its log already has.
            with contextlib.closing(sqlite3.connect(self.disk / "evoscope.sqlite", timeout=60)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        ballast = self.disk / "ballast"
        with ballast.open("wb", buffering=0) as file, contextlib.suppress(OSError):
            while file.write(bytes(2**20)):
                pass
        time.sleep(TIMEOUT + 1)
        ballast.unlink()
        if self.cluster:
            # PostgreSQL shuts itself down when its log cannot be written; an administrator restarts it.
            with contextlib.suppress(subprocess.CalledProcessError):
                self.cluster.stop("immediate")
            self.cluster.start()

    def close(self):
        self.stack.close()
