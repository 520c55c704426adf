"""`pfws create` and `pfws status`."""

import json
from typing import Annotated, Any

import typer

from service.cli import reports
from service.cli.client import DEFAULT_URL, ApiKey, Client, Url, experiment_path
from service.cli.definition import Source, takes_definition
from service.cli.output import Json, show_json
from service.limits import MAX_PAGE


@takes_definition
def create(
    source: Source,
    experiment_id: Annotated[
        str | None, typer.Option("--id", help="The experiment's id. Generated if absent.")
    ] = None,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Create an experiment, from a JSON definition or a CSV file of arms."""
    client = Client(url, api_key)
    body = json.dumps(source.definition | ({} if experiment_id is None else {"id": experiment_id}))
    headers = {"Content-Type": "application/json"}
    with client.stream("POST", "/experiments", content=body, headers=headers) as response:
        view = client.body_of(response, "evidence")
    if as_json:
        show_json(view)
    else:
        reports.show_creation(view, is_new=response.status_code == 201)


def status(
    experiment_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Without it, all are listed.")
    ] = None,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Show what an experiment knows, or list them all."""
    client = Client(url, api_key)
    if experiment_id is None:
        found = _every_experiment(client)
        if as_json:
            show_json({"experiments": found})
        else:
            reports.show_list(found)
    else:
        view = client.call("GET", experiment_path(experiment_id), "evidence")
        (show_json if as_json else reports.show_experiment)(view)


def _every_experiment(client: Client) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    query = {"limit": MAX_PAGE}
    while True:
        page = client.call("GET", "/experiments", "next_cursor", params=query)
        found += page["experiments"]
        if page["next_cursor"] is None:
            return found
        query["cursor"] = page["next_cursor"]
