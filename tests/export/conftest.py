"""The targets as fixtures, and a PostgreSQL server of the tests' own."""

import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import psycopg
import pytest

from tests.export import targets

DIALECTS = ["sqlite", "duckdb", "postgresql"]


def postgresql_programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    if not found:
        pytest.skip("PostgreSQL is not installed, so its export goes untested")
    return Path(found).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def postgresql_server():
    """How to connect to a fresh server on loopback, whose files are in a scratch folder."""
    programs, port, password = postgresql_programs(), free_port(), secrets.token_hex()
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="polysep-postgresql-") as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True)

        run(
            "initdb",
            "-Utests",
            "-Ascram-sha-256",
            "--pwfile=password",
            "-EUTF8",
            "--no-locale",
            "-N",
        )
        settings = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "-l", "log", "-o", settings, "start")
        yield f"host=127.0.0.1 port={port} user=tests password={password} dbname=postgres"
        run("pg_ctl", "-m", "immediate", "stop")


def connect(dialect, request):
    if dialect == "postgresql":  # never committed, so each test starts with no tables
        connection = psycopg.connect(request.getfixturevalue("postgresql_server"))
    else:
        connection = {"sqlite": sqlite3, "duckdb": duckdb}[dialect].connect(":memory:")
    request.addfinalizer(connection.close)
    return targets.Database(dialect, connection)


@pytest.fixture(params=DIALECTS)
def database(request):
    return connect(request.param, request)


@pytest.fixture(params=["c", "onnx", *DIALECTS])
def target(request, tmp_path):
    """A function from a model and a frame to the `Answers` of its export."""
    if request.param == "c":
        return partial(targets.run_c, tmp_path)
    return targets.run_onnx if request.param == "onnx" else connect(request.param, request).run
