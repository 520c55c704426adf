"""The console, the API reference, and the files that they load."""

import hashlib
import json
from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from starlette.datastructures import Headers
from starlette.staticfiles import NotModifiedResponse, StaticFiles

from service.api import examples, problems
from service.api.guard import GuardedRoute, caller_of, guarded, identify
from service.errors import NotFound, Unauthenticated
from service.storage.keys import Role

WEB = Path(__file__).parents[1] / "web"
SWAGGER_UI = Path(str(files("fastapi_offline"))) / "static"
# Browsers refuse a module of another type, and the system's table of types can be wrong.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
ASSETS = {
    path.relative_to(WEB / "static").as_posix(): path
    for path in (WEB / "static").rglob("*")
    if path.suffix in MEDIA_TYPES
} | {name: SWAGGER_UI / name for name in ("swagger-ui-bundle.js", "swagger-ui.css")}

OWN_FILES_ONLY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# With Trusted Types the browser itself refuses to parse a string as markup.
CONSOLE_POLICY = f"{OWN_FILES_ONLY}; img-src 'self'; require-trusted-types-for 'script'"
REFERENCE_POLICY = f"{OWN_FILES_ONLY}; img-src 'self' data:"  # Swagger UI inlines its icons

shells = APIRouter(include_in_schema=False)
router = APIRouter(include_in_schema=False, route_class=GuardedRoute)


@router.get("/openapi.json", **guarded("client", "reader"))
async def get_openapi_document(request: Request) -> Response:
    """A team's key reaches only ids with its prefix, so the examples get that too."""
    own_id = caller_of(request).prefix + examples.ID
    text = json.dumps(request.app.openapi(), separators=(",", ":")).replace(examples.ID, own_id)
    return Response(text, media_type="application/json")


@shells.get("/")
def get_console(request: Request) -> Response:
    return _page(request, "console.html", CONSOLE_POLICY, "reader")


@shells.get("/docs")
def get_reference_page(request: Request) -> Response:
    return _page(request, "reference.html", REFERENCE_POLICY, "client", "reader")


@shells.get("/docs/")
def redirect_to_reference() -> Response:
    """By a relative address, since Starlette's own redirect would lose a proxy's prefix."""
    return RedirectResponse("../docs")


@shells.get("/static/{name:path}")
def get_asset(name: str, request: Request) -> Response:
    """These hold no data, and a browser cannot send a key for them."""
    if (path := ASSETS.get(name)) is None:
        raise NotFound("unknown_route", "there is no such file; /docs lists the routes")
    # Browsers keep them but ask each time, so that an upgrade shows at once. The tag is of the
    # content, since a file's time differs between replicas, and can be the same after an upgrade.
    request.scope["pfws.cache_control"] = b"no-cache"
    validator = Headers({"etag": f'"{hashlib.sha256(path.read_bytes()).hexdigest()[:32]}"'})
    if StaticFiles().is_not_modified(validator, request.headers):
        return NotModifiedResponse(validator)
    return FileResponse(path, headers=validator, media_type=MEDIA_TYPES[path.suffix])


def _page(request: Request, name: str, policy: str, *roles: Role) -> Response:
    """A browser cannot send a key when it opens a page, so the 401 is the page, which asks."""
    status, headers = 200, {"Content-Security-Policy": policy, "Referrer-Policy": "same-origin"}
    try:
        identify(request).require(roles, to="read this page")
    except Unauthenticated as refusal:
        status, headers = 401, headers | problems.headers_of(problems.details_of(refusal))
    return HTMLResponse((WEB / name).read_bytes(), status, headers)
