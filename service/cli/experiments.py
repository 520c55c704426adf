"""`pfws create` and `pfws status`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import files
from service.cli.client import DEFAULT_URL, ApiKey, Client, Url, experiment_path
from service.cli.definition import Source, takes_definition
from service.cli.output import Failure, Json, show_json
from service.limits import MAX_PAGE

if TYPE_CHECKING:
    from service.api.replies import ExperimentPage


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
    from service.cli import reports

    client = Client(url, api_key)
    body = json.dumps(source.definition | ({} if experiment_id is None else {"id": experiment_id}))
    headers = {"Content-Type": "application/json"}
    with client.stream("POST", "/experiments", content=body, headers=headers) as response:
        view = client.reply_of(response, reports.View)
    if as_json:
        show_json(response.json())
    else:
        reports.show_creation(view, is_new=response.status_code == 201)


def status(
    experiment_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Without it, all are listed.")
    ] = None,
    mended: Annotated[
        bool,
        typer.Option("--mended", help="Print only a copy of its definition, with its hold mended."),
    ] = False,
    report: files.Report = None,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Show what an experiment knows, or list them all."""
    from service.cli import reports

    client = Client(url, api_key)
    if experiment_id is None:
        if mended or report:
            raise Failure(f"--{'mended' if mended else 'report'} needs an experiment's id")
        found = every_experiment(client)
        if as_json:
            shown = {"experiments", "damaged"} if found.damaged else {"experiments"}
            show_json(found.model_dump(mode="json", include=shown))
        else:
            reports.show_list(found)
        return
    with client.stream("GET", experiment_path(experiment_id)) as response:
        view = client.reply_of(response, reports.View)
    if report:
        from service.api.replies import History
        from service.report.page import experiment_page

        history = client.call("GET", f"{experiment_path(experiment_id)}/history", History)
        page = experiment_page(view, history, view.definition.goal, view.definition.delta)
        files.write_report(report, page)
    if mended:
        if view.conclusion.mended_definition is None:
            raise Failure(f"{view.id} has no hold that a copy would mend")
        show_json(view.conclusion.mended_definition)
    elif as_json:
        show_json(response.json())
    else:
        reports.show_experiment(view)


def every_experiment(client: Client) -> "ExperimentPage":
    """All the pages, joined."""
    from service.api.replies import ExperimentPage

    found = client.call("GET", "/experiments", ExperimentPage, params={"limit": MAX_PAGE})
    while found.next_cursor is not None:
        query = {"limit": MAX_PAGE, "cursor": found.next_cursor}
        page = client.call("GET", "/experiments", ExperimentPage, params=query)
        found.experiments += page.experiments
        found.damaged += page.damaged
        found.next_cursor = page.next_cursor
    return found
