"""What can stand between pfws and a throwaway Postgres cluster. Both listen on loopback."""

import os
import select
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.harness.server import eventually, free_port

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
# With a reset after each transaction, nothing that outlasts one can work by luck.
SETTINGS = """
[databases]
* = host=127.0.0.1 port={upstream}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
default_pool_size = 4
server_reset_query_always = 1
"""


@contextmanager
def pgbouncer(cluster, url):
    """Gives the URL of the same database, through PgBouncer in transaction mode."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="pfws-pgbouncer-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text('"pfws" ""\n')
        (folder / "pgbouncer.ini").write_text(SETTINGS.format(upstream=cluster.port, port=port))
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        command = [PGBOUNCER, "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=folder, user=user) as process:
            try:
                eventually(lambda: _is_listening(port))
                yield url.replace(f":{cluster.port}/", f":{port}/")
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Relay(ThreadingTCPServer):
    """Passes everything on to the cluster, unless it is told to lose the answer to a commit."""

    daemon_threads = True

    def __init__(self, cluster, url):
        super().__init__(("127.0.0.1", 0), _Passage)
        self.upstream, self.marks = cluster.port, []
        self.url = url.replace(f":{cluster.port}/", f":{self.server_address[1]}/")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def lose_answer_to_commit_of(self, text):
        """The next transaction that sends this text is committed, and its connection then ends."""
        self.marks.append(text.encode())


class _Passage(BaseRequestHandler):
    def handle(self):
        address = "127.0.0.1", self.server.upstream
        with socket.create_connection(address) as database, suppress(ConnectionError):
            for end in (database, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._pass_on(self.request, database)

    def _pass_on(self, client, database):
        is_marked = False
        while True:
            source = select.select([client, database], [], [])[0][0]
            if not (data := source.recv(65_536)):
                return
            if source is database and is_marked and b"COMMIT\0" in data:
                return
            if source is client and any(mark in data for mark in self.server.marks):
                is_marked = True
                self.server.marks.clear()
            (client if source is database else database).sendall(data)
