"""Who is calling, and what they may do."""

import hashlib
import re
import secrets
import time
from dataclasses import dataclass

from service.errors import Forbidden, Unauthenticated, unknown_experiment
from service.experiments.activity import Actor
from service.storage import keys
from service.storage.database import Database
from service.storage.keys import Role

TEAM_PATTERN = r"[A-Za-z0-9_-]{1,32}"
REFRESH_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Caller:
    key_id: str | None
    role: Role
    team: str | None = None

    @property
    def prefix(self) -> str:
        """What the ids of the caller's experiments start with."""
        return "" if self.team is None else f"{self.team}."

    @property
    def actor(self) -> Actor:
        return Actor("caller", self.key_id)

    def require(self, roles: tuple[Role, ...], to: str = "do this") -> None:
        if self.role != "admin" and self.role not in roles:
            needed = " or ".join(dict.fromkeys([*roles, "admin"]))
            raise Forbidden(
                "forbidden", f"a {self.role} key may not {to}; it takes the role {needed}"
            )

    def require_sight(self, experiment_id: str) -> None:
        """To one team, another's experiments do not exist."""
        if self.team is not None and not experiment_id.startswith(self.prefix):
            raise unknown_experiment(experiment_id)


def team_of(experiment_id: str) -> str | None:
    """The team whose keys see the experiment."""
    team, dot, _ = experiment_id.partition(".")
    return team if dot and re.fullmatch(TEAM_PATTERN, team) else None


ANYONE = Caller(None, "admin")


def new_key(role: Role, team: str | None, name: str | None) -> tuple[str, keys.StoredKey]:
    """The secret, to show once, and what to store."""
    key_id = secrets.token_hex(4)
    secret = f"pfws_{key_id}_{secrets.token_urlsafe(32)}"
    return secret, keys.StoredKey(key_id, digest(secret.encode()), name, role, team, time.time())


def digest(secret: bytes) -> str:
    # Stored keys hold 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret).hexdigest()


class Keyring:
    """The keys, kept in memory so that checking one costs no query."""

    def __init__(self, database: Database, admin_key: str | None, may_be_open: bool) -> None:
        self._database, self._may_be_open = database, may_be_open
        self._fixed = {digest(admin_key.encode()): Caller("env", "admin")} if admin_key else {}
        self._callers = self._fixed
        self.is_open = False

    async def refresh(self) -> None:
        stored = await self._database.read(keys.every_key)
        active = (key for key in stored if key.revoked_at is None)
        self._callers = {
            key.digest: Caller(key.id, key.role, key.team) for key in active
        } | self._fixed
        # Revoked keys count too: revoking the last one must not open the service.
        self.is_open = self._may_be_open and not stored and not self._fixed

    def identify(self, secret: bytes | None) -> Caller:
        if self.is_open:
            return ANYONE
        if secret is None:
            raise Unauthenticated(
                "missing_key", "send an API key, as Authorization: Bearer KEY or X-API-Key: KEY"
            )
        if (caller := self._callers.get(digest(secret))) is None:
            raise Unauthenticated("invalid_key", "this API key is unknown or revoked")
        return caller
