"""`pfws serve --demo`: the real service, with simulated visitors as its clients."""

import tempfile
import threading
from collections.abc import Callable

from service import server
from service.demo import visitors
from service.settings import Settings

WILDCARD_TO_LOOPBACK = {"//0.0.0.0:": "//127.0.0.1:", "//[::]:": "//[::1]:"}


def serve_demo(
    settings: Settings,
    database_url: str | None,
    on_listening: Callable[[str], None],
    tell: Callable[[str], None],
) -> None:
    """The database in `settings` is left alone, since it may be a real one."""
    key = settings.admin_key.get_secret_value() if settings.admin_key else None

    def begin(url: str) -> None:
        for wildcard, loopback in WILDCARD_TO_LOOPBACK.items():
            url = url.replace(wildcard, loopback)
        on_listening(url)
        if database_url is None:
            tell("This demo's database is temporary: all in it is deleted when the server stops.")
        threading.Thread(target=visitors.visit, args=(url, key, tell), daemon=True).start()

    with tempfile.TemporaryDirectory(prefix="pfws-demo-") as folder:
        changes = {"database_url": database_url or f"sqlite:///{folder}/demo.db"}
        if "log_level" not in settings.model_fields_set:
            changes["log_level"] = "warning"
        server.serve(settings.model_copy(update=changes), begin)
