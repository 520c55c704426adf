"""Commands that change a live experiment, and that show what was changed."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli import files
from service.cli.client import DEFAULT_URL, ApiKey, Client, Url, experiment_path
from service.cli.output import Failure, Json, say, show_json, show_table
from service.limits import MAX_PAGE
from service.tabular.arms import parse_arms
from service.wording import UNKNOWN

ExperimentId = Annotated[str, typer.Argument(metavar="ID", help="The experiment.")]
arms = typer.Typer(help="Add arms to a live experiment, or retire some.")


def pause(
    experiment_id: ExperimentId,
    void_open_windows: Annotated[
        bool,
        typer.Option(
            "--void-open-windows",
            help="Void every open window now, for good. Use it if you know that rewards were lost.",
        ),
    ] = False,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Serve the baseline, and decide nothing.

    An open window is void only if the pause covers more than its max_interrupted share.
    """
    body = {"void_open_windows": True} if void_open_windows else None
    _change(Client(url, api_key), "POST", experiment_id, "/pause", body, as_json)


def resume(
    experiment_id: ExperimentId,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Go on after a pause."""
    _change(Client(url, api_key), "POST", experiment_id, "/resume", None, as_json)


def accept(
    experiment_id: ExperimentId,
    codes: Annotated[
        list[str],
        typer.Argument(
            metavar="CODE...",
            help="Warnings, as `status` names them. guardrail_unknown skips confirming, and"
            " guardrail_harmed brings dropped arms back.",
        ),
    ],
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Let it decide in spite of a hold or a guardrail. The guarantee is then conditional."""
    _change(Client(url, api_key), "POST", experiment_id, "/accept", {"codes": codes}, as_json)


def stop(
    experiment_id: ExperimentId,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """End an experiment for good, or after its decision end its holdout."""
    _change(Client(url, api_key), "POST", experiment_id, "/stop", None, as_json)


def amend(
    experiment_id: ExperimentId,
    traffic: Annotated[
        float | None, typer.Option(help="The share of new units to enrol, from 0 to 1.")
    ] = None,
    max_rounds: Annotated[
        int | None, typer.Option(min=0, help="The budget of rounds; 0 removes it.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(min=0, help="The budget of cost; 0 removes it.")
    ] = None,
    epsilon: Annotated[
        float | None,
        typer.Option(min=0, help="The tolerance, in the reward's units; 0 removes it."),
    ] = None,
    relative_epsilon: Annotated[
        float | None,
        typer.Option(min=0, help="Or as a share of the baseline: 0.02 is 2%; 0 removes it."),
    ] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="ARM", help="A first baseline. Repeat it for each arm."),
    ] = None,
    metrics_file: Annotated[
        Path | None,
        typer.Option(
            "--metrics", metavar="FILE", help='Add those in a JSON file: {"metrics": [...]}.'
        ),
    ] = None,
    description: Annotated[str | None, typer.Option(help="Free text.")] = None,
    serve: Annotated[
        list[str] | None,
        typer.Option(metavar="ARM", help="Give everyone one action. Repeat it for each arm."),
    ] = None,
    end_serve: Annotated[bool, typer.Option("--end-serve", help="Undo --serve.")] = False,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Change its settings or tolerance, add metrics, or switch it off or on. The data are kept."""
    if serve and end_serve:
        raise Failure("give either --serve or --end-serve")
    given = {
        "traffic": traffic,
        "max_rounds": max_rounds,
        "max_cost": max_cost,
        "epsilon": epsilon,
        "relative_epsilon": relative_epsilon,
        "baseline": baseline,
        "metrics": None if metrics_file is None else _metrics_in(metrics_file),
        "description": description,
        "serve": serve,
    }
    changes: dict[str, Any] = {field: value for field, value in given.items() if value is not None}
    removable = ("max_rounds", "max_cost", "relative_epsilon")
    changes |= {field: None for field in removable if given[field] == 0}
    if end_serve:
        changes["serve"] = None
    if not changes:
        raise Failure("give a change, such as --traffic 0.5; see --help")
    _change(Client(url, api_key), "PATCH", experiment_id, "", changes, as_json)


def _metrics_in(file: Path) -> list[Any]:
    """Other fields are passed over, so that the file may be the whole definition."""
    metrics = files.json_object(file, files.read(file)).get("metrics")
    if not isinstance(metrics, list) or not metrics:
        raise Failure(f'{file} needs a list of "metrics", as a definition has')
    return metrics


@arms.command("add")
def add_arms(
    experiment_id: ExperimentId,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A CSV file of arms, or the request as JSON.")
    ],
    decimal: files.Decimal = None,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Add arms. The data so far is kept."""
    data = files.read(file)
    with files.blaming(file):
        is_json = files.is_json(file, data)
        body = files.json_object(file, data) if is_json else {"arms": parse_arms(data, decimal)}
    _change(Client(url, api_key), "POST", experiment_id, "/arms", body, as_json)


@arms.command("retire")
def retire_arms(
    experiment_id: ExperimentId,
    names: Annotated[list[str], typer.Argument(metavar="ARM...", help="The arms to retire.")],
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="ARM", help="A new baseline, if it held one. Repeat it for each arm."),
    ] = None,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Never serve these arms again. Their data is kept."""
    body = {"arms": names} | ({"baseline": baseline} if baseline else {})
    _change(Client(url, api_key), "POST", experiment_id, "/arms/retire", body, as_json)


def activity(
    experiment_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Without it, that of all experiments.")
    ] = None,
    last: Annotated[int, typer.Option(min=1, max=MAX_PAGE, help="How many items to show.")] = 50,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Show what has happened lately, and who asked for it."""
    from service.api.replies import ActivityPage

    query = {"order": "newest", "limit": last}
    if experiment_id is not None:
        query["experiment_id"] = experiment_id
    items = Client(url, api_key).call("GET", "/activity", ActivityPage, params=query).items[::-1]
    if as_json:
        show_json({"items": [item.model_dump(mode="json") for item in items]})
    elif not items:
        say("Nothing has happened yet.")
    else:
        show_table(
            ["Time (UTC)", "By", "What"],
            (
                [
                    f"{item.at:%Y-%m-%d %H:%M:%S}",
                    "pfws" if item.by == "service" else item.key_id or UNKNOWN,
                    item.text,
                ]
                for item in items
            ),
        )


def _change(
    client: Client, method: str, experiment_id: str, part: str, body: object, as_json: bool
) -> None:
    from service.cli import reports

    path, headers = experiment_path(experiment_id) + part, {"Content-Type": "application/json"}
    content = None if body is None else json.dumps(body)
    with client.stream(method, path, content=content, headers=headers) as response:
        view = client.reply_of(response, reports.View)
    if as_json:
        show_json(response.json())
    else:
        reports.show_experiment(view)
