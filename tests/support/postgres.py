"""A real PostgreSQL with pgvector, on loopback."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from processes import free_port

PASSWORD = "hunter2-of-the-tests"


def programs():
    """The folder of initdb and pg_ctl. With REQUIRE_POSTGRES set, as in CI, having none is a failure."""
    found = shutil.which("pg_ctl", path=os.environ.get("POSTGRES_BIN"))
    folder = found and Path(found).resolve().parent
    if folder and (config := shutil.which("pg_config", path=folder)):
        shared = subprocess.run([config, "--sharedir"], capture_output=True, text=True).stdout.strip()
        if Path(shared, "extension", "vector.control").exists():
            return folder
    give_up = pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip
    return give_up("no PostgreSQL with pgvector: set POSTGRES_BIN to the folder of its pg_ctl")


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Postgres:
    def __init__(self):
        self._programs, self.port, self._names = programs(), free_port(), itertools.count()
        self._folder = Path(tempfile.mkdtemp(prefix="camer-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "camer", "--pwfile", "password", "-A", "password", "-E", "UTF8", "--no-locale", "-N")
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast")

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self, *pids):
        """Suspends these processes of the server, or all. Its port still takes connections, and nothing answers."""
        if not pids:
            postmaster = (self._folder / "data" / "postmaster.pid").read_text().split()[0]
            os.kill(int(postmaster), signal.SIGSTOP)  # first, so that it starts no further child
            children = subprocess.run(["pgrep", "-P", postmaster], capture_output=True, text=True).stdout.split()
            pids = [int(pid) for pid in (*children, postmaster)]
        try:
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, database, user="camer"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, sql):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql)

    def new_database(self, owner="camer", options=""):
        self.execute(f"CREATE DATABASE {(name := f'test{next(self._names)}')} OWNER {owner} {options}")
        return self.url(name, owner)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)
