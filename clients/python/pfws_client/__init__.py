"""Ask pfws what to show within a deadline, and report rewards in the background."""

from pfws_client.client import AsyncClient, Client
from pfws_client.drops import Drop
from pfws_client.questions import Assignment

__all__ = ["Assignment", "AsyncClient", "Client", "Drop"]
