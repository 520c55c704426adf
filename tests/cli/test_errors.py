import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.harness.server import environment

TOP = "--structure top_m --m 1 --reward bernoulli"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("status", "cannot reach http://127.0.0.1"),
        (f"create arms.csv {TOP}", "cannot reach"),
        ("import x arms.csv", "cannot reach"),
        ("export x out.csv", "cannot reach"),
        ("status --url nonsense", "must look like http://"),
        ("status a/b", "not an experiment's id"),
        ("create absent.json", "cannot read absent.json"),
        ("import x .", "cannot read ."),
        ("create broken.json", "broken.json is not JSON"),
        ("create list.json", "must hold a JSON object"),
        (f"create broken.csv {TOP}", "broken.csv: line 3"),
        ("create arms.csv --source s", "give --structure"),
        ("create edges.csv", "give --structure"),
        ("create arms.csv --set reward=1", "reward must be a JSON object"),
        ("create arms.csv --set seed", "FIELD=VALUE"),
        ("create arms.csv --set arms.x=1", "arms is not a JSON object"),
        (f"plan names.csv {TOP}", "--means"),
        (f"plan arms.csv {TOP} --delta 2", "delta"),
        (f"plan arms.csv {TOP} --set colour=red", "colour: unknown field"),
        (f"plan names.csv {TOP} --means partial.json", "no value for 'b'"),
        ("plan arms.csv --structure top_m --m 1 --reward gaussian", "`sd` column"),
        (f"simulate arms.csv {TOP} --loss nan", "--loss"),
        (f"simulate arms.csv {TOP} --runs 0", "--runs"),
        ("serve --port many", "--port"),
        ("serve --port 70000", "--port"),
        ("migrate --database nonsense", "must look like sqlite:///"),
        ("migrate --database sqlite:///absent/pfws.db", "cannot use the database"),
        ("keys create", "--role"),
        ("keys create --role admin --team a.b", "--team"),
        ("keys revoke absent --database sqlite:///pfws.db", "no key with that id"),
        ("statsu", "No such command"),
    ],
)
def test_a_mistake_gets_one_line(pfws, line, cause):
    for name, text in {
        "arms.csv": "name,mean\na,0.2\nb,0.6\n",
        "names.csv": "name\na\nb\n",
        "edges.csv": "source,target\np,q\nq,r\np,r\n",
        "broken.csv": "name\na\na\n",
        "broken.json": '{"arms": ',
        "list.json": "[]",
        "partial.json": '{"a": 0.5}',
    }.items():
        Path(name).write_text(text)
    result = pfws(line)
    assert cause in result.error
    assert result.out == ""
    assert "\\n" not in result.err


@pytest.mark.parametrize(("name", "value"), [("PFWS_PORT", "x"), ("PFWS_ADMIN_KEY", "secret")])
def test_a_bad_variable_is_named(pfws, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    error = pfws("migrate").error
    assert name in error
    assert "secret" not in error


def test_version_and_help(pfws):
    assert pfws("--version").text == f"pfws {version('pfws')}\n"
    assert "simulate" in pfws("").text


def test_the_command_loads_without_the_heavy_libraries():
    program = "import sys, service.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], env=environment(), text=True)
    assert not {"numpy", "sqlalchemy", "fastapi", "pydantic", "httpx2"} & set(loaded.split())
