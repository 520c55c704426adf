"""Starting the service: migrate, check that it is safe to serve, and run the workers."""

import errno
import logging
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import closing

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from service.errors import CannotStart
from service.protocol import Protocol
from service.settings import Settings, is_loopback
from service.storage import keys
from service.storage.database import Database
from service.storage.migrate import migrate
from service.telemetry import logs, workers

SHUTDOWN_SECONDS = 20
KEEP_ALIVE_SECONDS = 75  # longer than a proxy's, which would otherwise reuse a closing connection
log = logging.getLogger(__name__)


def serve(settings: Settings, on_listening: Callable[[str], None] = lambda _: None) -> None:
    """`on_listening` gets the service's URL, once connections to it will be accepted."""
    logs.configure(settings.log_level)
    with closing(Database(settings.database_url)) as database:
        migrate(database)
        _require_key_beyond_loopback(settings, database)
    with _listen(settings) as listener, tempfile.TemporaryDirectory(prefix="pfws-") as folder:
        _export(settings)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        log.info("serving on %s, with the database %s", url, database.name)
        on_listening(url)
        config = uvicorn.Config(
            "service.app:create_app",
            factory=True,
            workers=settings.workers,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            http=Protocol,
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        if settings.workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            os.environ[workers.FOLDER_VARIABLE] = folder
            _Supervisor(config, sockets=[listener]).run()


class _Supervisor(Multiprocess):
    """Lets go of the port as the workers do. Else connections would queue there, for nobody."""

    def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        super().run()
        if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
            raise CannotStart("a worker failed to start; the log has the cause")

    def terminate_all(self) -> None:
        for listener in self.sockets:
            listener.close()
        for process in self.processes:
            if not process.is_ready():  # it has no requests, and may wait for the database for ever
                process.kill()
                process.join()
        super().terminate_all()

    def _stop(self, *_: object) -> None:
        """Uvicorn looks for signals only twice a second, and the workers may have theirs too."""
        threading.Thread(target=self.should_exit.set).start()  # a handler must not take its lock


def _require_key_beyond_loopback(settings: Settings, database: Database) -> None:
    if is_loopback(settings.host) or settings.admin_key is not None:
        return
    with database.reading() as connection:
        if all(key.revoked_at is not None for key in keys.every_key(connection)):
            raise CannotStart(
                f"refusing to serve on {settings.host} without an API key; set PFWS_ADMIN_KEY, or"
                " run `pfws keys create --role admin`"
            )


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        flag = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
        raise CannotStart(
            f"cannot listen on {settings.host}:{settings.port}: {reason}; try another {flag}"
        ) from None
    except TypeError:  # what the socket module raises for a name that IDNA cannot encode
        raise CannotStart(f"{settings.host!r} is not a host name or address") from None


def _export(settings: Settings) -> None:
    """Workers read their settings from the environment, where the secrets are already."""
    secrets = {"admin_key", "webhook_url", "webhook_secret"}
    for name, value in settings.model_dump(exclude=secrets, exclude_none=True).items():
        os.environ[f"PFWS_{name.upper()}"] = str(value)
