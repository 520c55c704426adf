"""A real nginx on loopback, set up as the manual says to serve pfws under a path."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.harness.server import eventually, free_port

MANUAL = Path(__file__).parents[2] / "docs" / "console.md"
PROGRAM = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIGURATION = """
daemon off;
master_process off;  # a worker would change to a user who cannot read the folder
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temporary;
    proxy_temp_path temporary;
    fastcgi_temp_path temporary;
    uwsgi_temp_path temporary;
    scgi_temp_path temporary;
    server {{
        listen 127.0.0.1:{port};
        if (-f {folder}/limited) {{ return 429; }}
        {location}
    }}
}}
"""


@contextmanager
def nginx_before(server, folder):
    """Gives the address of pfws. While `folder` has a file `limited`, every reply is a 429."""
    [location] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    location, port = location.replace("http://127.0.0.1:8000", server.url), free_port()
    settings = folder / "nginx.conf"
    settings.write_text(CONFIGURATION.format(port=port, folder=folder, location=location))
    with subprocess.Popen([PROGRAM, "-p", folder, "-c", settings, "-e", "stderr"]) as process:

        def is_listening():
            assert process.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(is_listening)
            yield f"http://127.0.0.1:{port}/pfws"
        finally:
            process.kill()
