"""The yardstick: an empty FastAPI route, on the same server software, with no logs."""

import subprocess
import sys
from contextlib import contextmanager

import httpx2
from fastapi import FastAPI

from tests.harness.server import eventually, free_port

app = FastAPI()


@app.get("/")
async def empty():
    return {}


@contextmanager
def serving():
    """Yields its URL."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "uvicorn", f"{__name__}:app", "--port", str(port)]

    def answers():
        try:
            return httpx2.get(url, trust_env=False).is_success
        except httpx2.TransportError:
            return False

    with subprocess.Popen([*command, "--no-access-log", "--log-level", "error"]) as process:
        try:
            eventually(answers)
            yield url
        finally:
            process.terminate()
