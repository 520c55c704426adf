"""Units and imported ids are often people, so only their digests are stored."""

import hashlib
import secrets
from base64 import b64encode
from dataclasses import dataclass, field


def _random_text() -> str:
    return secrets.token_hex(16)


@dataclass(frozen=True, slots=True)
class Conventions:
    """How an experiment digests its input. They differ by its age, and last as long as it does.

    Attributes:
        secret: The database's own, which is never shown.
        salt: Of the digests in its export. Experiments from schema 0001 have none.
        shares_unit_keys: Whether a unit has the same key here as in other experiments. Those from
            before schema 0004 look it up by the digest of their export.
    """

    secret: str = field(default_factory=_random_text)
    salt: str | None = field(default_factory=_random_text)
    trims_units: bool = True
    shares_unit_keys: bool = True

    def unit_key(self, uid: str, unit: str) -> str:
        """What finds the unit's visit."""
        if self.shares_unit_keys:
            return shared_unit_key(self.secret, unit)
        return self.unit_digest(uid, unit).hex()

    def unit_digest(self, uid: str, unit: str) -> bytes:
        """What the export shows. It links no visit to those of another experiment."""
        if self.trims_units:
            unit = unit.strip()
        if self.salt is None:
            return hashlib.blake2b(f"{uid}:{unit}".encode(), digest_size=16).digest()
        return hashlib.sha256(f"{self.salt}:{unit}".encode()).digest()

    def id_digest(self, team: str | None, event_id: str) -> str:
        """It is the same for all of a team's experiments, so that their exports can be mixed."""
        text = f"{self.secret}:id:{team or ''}:{event_id}"
        # The letter keeps it text in a spreadsheet.
        return "d" + hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def shared_unit_key(secret: str, unit: str) -> str:
    """It lets an event find all of a unit's visits at once."""
    digest = hashlib.blake2b(f"{secret}:unit:{unit.strip()}".encode(), digest_size=12)
    return b64encode(digest.digest()).decode()
