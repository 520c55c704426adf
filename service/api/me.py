"""Telling callers who they are."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from service.api.guard import GuardedRoute, caller_of, guarded
from service.storage.keys import Role

router = APIRouter(tags=["Operations"], route_class=GuardedRoute)


class Identity(BaseModel):
    role: Role
    team: str | None = Field(description="If set, the key sees only ids that start with `team.`.")
    key_id: str | None = Field(description="Null while the service has no keys.")


@router.get("/me", **guarded("client", "reader"))
async def get_identity(request: Request) -> Identity:
    """The caller's role and team. While the service has no keys, everyone is an admin."""
    caller = caller_of(request)
    return Identity(role=caller.role, team=caller.team, key_id=caller.key_id)
