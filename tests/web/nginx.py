"""nginx, set up as the manual says to serve pfws under a path."""

import re
from contextlib import contextmanager
from pathlib import Path

from tests.harness.nginx import running_nginx
from tests.harness.server import free_port

MANUAL = Path(__file__).parents[2] / "docs/reference/console.md"
SITE = """
server {{
    listen 127.0.0.1:{port};
    if (-f {folder}/limited) {{ return 429; }}
    {location}
}}
"""


@contextmanager
def nginx_before(server, folder):
    """Gives the address of pfws. While `folder` has a file `limited`, every reply is a 429."""
    [location] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    location, port = location.replace("http://127.0.0.1:8000", server.url), free_port()
    with running_nginx(SITE.format(port=port, folder=folder, location=location), port, folder):
        yield f"http://127.0.0.1:{port}/pfws"
