"""SQLite's files, and several processes that write to them."""

import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import event

from service.storage import keys
from service.storage.database import Database
from service.storage.migrate import migrate
from tests.harness.server import Server

SUFFIXES = ("", "-wal", "-shm", "-turn")
TRY_TURN = "import fcntl, sys; fcntl.flock(open(sys.argv[1]), fcntl.LOCK_EX | fcntl.LOCK_NB)"


@pytest.fixture
def path(tmp_path):
    usual = os.umask(0o022)
    yield tmp_path / "pfws.db"
    os.umask(usual)


def modes(path):
    return {stat.S_IMODE(os.stat(f"{path}{suffix}").st_mode) for suffix in SUFFIXES}


def test_a_new_database_is_for_its_owner_only(path):
    with Server(f"sqlite:///{path}"):
        assert modes(path) == {0o600}


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o660, 0o660)])
def test_an_old_database_is_closed_to_others_unless_only_a_group_has_it(path, before, after):
    path.touch()
    path.chmod(before)
    with closing(sqlite3.connect(path)) as earlier:
        earlier.executescript("PRAGMA journal_mode = WAL; CREATE TABLE other (x)")
        with closing(Database(f"sqlite:///{path}")) as database:
            migrate(database)
            assert modes(path) == {after}


def test_a_command_run_by_root_leaves_the_files_to_their_owner(path):
    path.touch()
    owner = 12_345 if os.geteuid() == 0 else os.geteuid()
    os.chown(path, owner, -1)
    with closing(Database(f"sqlite:///{path}")) as database:
        migrate(database)
        assert {os.stat(f"{path}{suffix}").st_uid for suffix in SUFFIXES} == {owner}


def test_no_other_process_has_a_turn_until_a_commit_and_its_checkpoint_are_over(path):
    """SQLite checkpoints within the call that commits, after it has let go of its own lock."""

    def is_free():
        command = [sys.executable, "-S", "-c", TRY_TURN, f"{path}-turn"]
        return subprocess.run(command, capture_output=True).returncode == 0

    def commit_and_look(connection):
        connection.connection.driver_connection.commit()
        after_commits.append(is_free())

    after_commits = []
    with closing(Database(f"sqlite:///{path}")) as database:
        event.listen(database.engine, "commit", commit_and_look)
        migrate(database)
        with database.writing() as connection:
            keys.add(connection, keys.StoredKey("id", "digest", None, "admin", None, 0.0))
        assert after_commits == [False, False]
        assert is_free()
