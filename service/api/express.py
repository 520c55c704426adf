"""A short cut to the two routes that every round calls.

FastAPI's routing and argument parsing would cost more than all their other work. So they take the
bare request, and keep their guard and their place in the OpenAPI document.
"""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api import assignments, feedback, problems
from service.api.guard import GuardedRoute

ENDPOINTS = (feedback.send_feedback, assignments.get_next_assignment)


class Express:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._routes = {
            method: (route, route.guarding(route.endpoint))
            for route in (*feedback.router.routes, *assignments.router.routes)
            if isinstance(route, GuardedRoute) and route.endpoint in ENDPOINTS
            for method in route.methods or ()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        entry = self._routes.get(scope.get("method", ""))
        if entry is None or not (match := entry[0].path_regex.fullmatch(scope["path"])):
            await self._app(scope, receive, send)
            return
        scope["route"], handle = entry
        scope["path_params"] = match.groupdict()
        try:
            response = await handle(Request(scope, receive))
        except Exception as error:
            if (refusal := problems.as_refusal(error)) is None:
                raise
            response = problems.respond(problems.problem_of(refusal))
        await response(scope, receive, send)
