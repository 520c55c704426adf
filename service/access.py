"""Who is calling, and what they may do."""

import hashlib
import secrets
import time
from dataclasses import dataclass

from pydantic import JsonValue
from sqlalchemy import Connection

from service.errors import Forbidden, Unauthenticated, unknown_experiment
from service.experiments.model.activity import SERVICE, Activity, Actor
from service.experiments.model.names import team_of
from service.experiments.model.record import revision_after
from service.storage import activity, keys, subscriptions
from service.storage.database import Database
from service.storage.dialects import dialect_of
from service.storage.keys import Role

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


ANYONE = Caller(None, "admin")


def new_key(role: Role, team: str | None, name: str | None) -> tuple[str, keys.StoredKey]:
    """The secret, to show once, and what to store."""
    key_id = secrets.token_hex(4)
    secret = f"pfws_{key_id}_{secrets.token_urlsafe(32)}"
    return secret, keys.StoredKey(key_id, digest(secret.encode()), name, role, team, time.time())


def add_key(connection: Connection, key: keys.StoredKey) -> list[str]:
    """A team's first key cuts its experiments off from other senders' events. Returns their ids."""
    is_first = all(known.team != key.team for known in keys.every_key(connection))
    keys.add(connection, key)
    if key.team is None or not is_first:
        return []
    dialect, detail = dialect_of(connection), f"It {cut_off_from_events(key.team)}"
    details: dict[str, JsonValue] = {"code": "other_team", "detail": detail}
    warning = Activity("warning", SERVICE, f"has the warning other_team. {detail}", details)
    now, affected = dialect.now(connection), subscriptions.of_team(connection, key.team)
    for experiment_id, revision in affected:
        logged = activity.to_write(experiment_id, revision_after(revision, now), now, [warning])
        dialect.upsert(connection, logged)
    return [experiment_id for experiment_id, _ in affected]


def cut_off_from_events(team: str) -> str:
    return (
        f"now belongs to the team {team!r}, and ignores events from keys of no team. Unless their"
        f' requests have "teams": ["{team}"], those conversions count as silence.'
    )


def digest(secret: bytes) -> str:
    # Stored keys hold 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret).hexdigest()


class Keyring:
    """The keys, kept in memory so that checking one costs no query."""

    def __init__(self, database: Database, admin_key: str | None, may_be_open: bool) -> None:
        self._database, self._may_be_open = database, may_be_open
        self._fixed = {digest(admin_key.encode()): Caller("env", "admin")} if admin_key else {}
        self._callers = self._fixed
        self._teams: set[str | None] = set()
        self.is_open = False

    async def refresh(self) -> None:
        stored = await self._database.read(keys.every_key)
        active = (key for key in stored if key.revoked_at is None)
        self._callers = {
            key.digest: Caller(key.id, key.role, key.team) for key in active
        } | self._fixed
        self._teams = {key.team for key in stored}
        # Revoked keys count too: revoking the last one must not open the service.
        self.is_open = self._may_be_open and not stored and not self._fixed

    def owner_of(self, experiment_id: str) -> str | None:
        """Its team. A dot in an id makes none, until that team has had a key."""
        return team if (team := team_of(experiment_id)) in self._teams else None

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
