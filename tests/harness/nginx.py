"""A real nginx on loopback."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.harness.server import eventually

PROGRAM = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIGURATION = """
daemon off;
master_process off;  # a worker would change to a user who cannot read the folder
pid nginx.pid;
error_log stderr notice;  # as in its official image
events {{}}
http {{
    access_log off;
    client_body_temp_path temporary;
    proxy_temp_path temporary;
    fastcgi_temp_path temporary;
    uwsgi_temp_path temporary;
    scgi_temp_path temporary;
    {site}
}}
"""


@contextmanager
def running_nginx(site, port, folder):
    """`site` listens on `port`. All that nginx prints goes to `nginx.log` in the folder."""
    if not PROGRAM:
        pytest.skip("nginx is not installed")
    settings, log = folder / "nginx.conf", folder / "nginx.log"
    settings.write_text(CONFIGURATION.format(site=site))
    command = [PROGRAM, "-p", folder, "-c", settings, "-e", "stderr"]
    with (
        log.open("a") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):

        def is_listening():
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(is_listening)
            yield
        finally:
            process.kill()
