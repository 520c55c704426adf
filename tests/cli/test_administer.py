import os
import pty
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.harness.server import PFWS, Server, environment


def test_migrate_can_be_repeated(pfws, database):
    first = pfws("migrate --json --database", database).json
    assert first["schema_version"] in pfws("migrate --database", database).text


def test_keys_work_on_an_empty_database(pfws, database, monkeypatch):
    monkeypatch.setattr("service.access.REFRESH_SECONDS", 0)
    monkeypatch.setenv("PFWS_DATABASE_URL", database)
    secret = pfws("keys create --role client --team ads --name [b]shop").text.split()[-1]
    (key,) = pfws("keys list --json").json["keys"]
    assert key.items() >= {"role": "client", "team": "ads", "revoked_at": None}.items()
    assert secret.startswith(f"pfws_{key['id']}_")
    assert pfws(f"keys revoke {key['id']} --json").json["revoked_at"]
    listing = pfws("keys list").text
    assert "[b]shop" in listing
    assert secret not in listing


def test_a_change_of_keys_is_in_force_on_return(pfws, tmp_path, monkeypatch):
    with Server(f"sqlite:///{tmp_path}/pfws.db") as server:
        monkeypatch.setenv("PFWS_URL", server.url)
        key = pfws("keys create --role reader --json").json
        assert "set PFWS_API_KEY" in pfws("status").error
        monkeypatch.setenv("PFWS_ADMIN_KEY", key["secret"])
        assert pfws("status --json").json == {"experiments": []}
        monkeypatch.setenv("PFWS_API_KEY", "wrong")
        assert "unknown or revoked" in pfws("status").error
        monkeypatch.setenv("PFWS_API_KEY", key["secret"])
        assert pfws(f"keys revoke {key['id']}").status == 0
        assert "unknown or revoked" in pfws("status").error


@pytest.mark.parametrize("command", ["create --role admin", "list", "revoke abc"])
def test_keys_do_not_take_a_local_file_for_the_servers_database(
    pfws, tmp_path, monkeypatch, command
):
    assert "--database" in pfws(f"keys {command}").error
    assert list(tmp_path.iterdir()) == []
    assert pfws("migrate").status == 0
    monkeypatch.setenv("PFWS_URL", "https://pfws.invalid")
    assert "--database" in pfws(f"keys {command}").error
    assert pfws("keys list --json --database sqlite:///pfws.db").json == {"keys": []}


def test_with_no_server_named_keys_start_the_local_file(pfws, tmp_path, monkeypatch):
    monkeypatch.delenv("PFWS_URL")
    assert pfws("keys list --json").json == {"keys": []}
    assert (tmp_path / "pfws.db").exists()


def test_a_backup_keeps_a_key_until_it_is_revoked_there_too(pfws, monkeypatch):
    monkeypatch.setattr("service.access.REFRESH_SECONDS", 0)
    live, restored = "--database sqlite:///pfws.db --json", "--database sqlite:///backup.db --json"
    key_id = pfws(f"keys create --role reader {live}").json["id"]
    with closing(sqlite3.connect("pfws.db")) as connection:
        connection.execute("VACUUM INTO 'backup.db'")
    assert pfws(f"keys revoke {key_id} {live}").json["revoked_at"]
    assert [key["revoked_at"] for key in pfws(f"keys list {restored}").json["keys"]] == [None]
    assert pfws(f"keys revoke {key_id} {restored}").json["revoked_at"]


def test_serve_tells_a_terminal_where_the_pages_are(tmp_path):
    screen, terminal = pty.openpty()
    command = [*PFWS, "serve", "--port", "0"]
    options = {"cwd": tmp_path, "env": environment(), "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, stdout=terminal, **options) as process, open(screen) as lines:
        os.close(terminal)
        try:
            assert "http://127.0.0.1:" in next(line for line in lines if "/docs" in line)
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
