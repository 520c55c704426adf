"""Ask pfws what to show within a deadline, and report rewards in the background."""

from pfws_client.client import AsyncClient, Client
from pfws_client.drops import Drop
from pfws_client.experiments import Conclusion
from pfws_client.questions import Assignment
from pfws_client.transport import Failure

__all__ = ["Assignment", "AsyncClient", "Client", "Conclusion", "Drop", "Failure"]
