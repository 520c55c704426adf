"""What only Node has: its ways to exit, and its own kinds of value."""

import subprocess

from tests.clients.driven import (
    PATIENT,
    TYPESCRIPT,
    live_rounds,
    plain,
    require_typescript,
    stored_attributes,
    windowed,
)
from tests.harness.server import free_port


def run(program, url, key=""):
    require_typescript()
    start = f"""
        import {{ Client }} from "{(TYPESCRIPT / "dist/index.js").as_uri()}";
        const onDrop = ({{ reason }}) => {{ console.log(reason); throw new Error("a bug") }};
        const options = {{ onDrop, apiKey: "{key}", deadlineMs: {PATIENT * 1000} }};
        const pfws = new Client("{url}", options);
    """
    command = ["node", "--input-type=module", "--eval", start + program]
    return subprocess.check_output(command, text=True, timeout=PATIENT).split()


def test_an_abrupt_exit_reports_what_is_queued(service):
    assert run('pfws.event("u", "m"); process.exit();', service.url) == ["closed"]


def test_a_program_ends_though_the_service_stays_away():
    program = """
        const wait = setTimeout; // the 10 seconds for the last flush pass quickly
        globalThis.setTimeout = (job, ms, ...rest) => wait(job, ms === 10_000 ? 500 : ms, ...rest);
        pfws.event("u", "m");
    """
    assert run(program, f"http://127.0.0.1:{free_port()}") == ["closed"]


def test_values_that_json_would_change_are_dropped(service):
    program = 'for (const reward of [NaN, 1n]) pfws.feedback("e", "a", { reward });'
    assert run(program, service.url) == ["invalid_request"] * 2


def test_attributes_may_be_bigints_and_what_json_would_change_is_left_out(service):
    names = ["big", "nan", "date", "absent"]
    experiment = plain(service, attributes=dict.fromkeys(names, "category"))
    program = f"""
        const attributes = {{ big: 2n ** 53n + 1n, nan: NaN, date: new Date(), absent: undefined }};
        await pfws.nextAll({{ {experiment.id}: [] }}, {{ unit: "{experiment.id}", attributes }});
    """
    assert run(program, service.url, service.key) == []
    assert stored_attributes(service, experiment.id) == {"big": "9007199254740993"}


def test_a_unit_that_gets_an_action_can_send_events(service):
    experiment = windowed(service)
    program = f"""
        for (const unit of [17, 18n, 1e21, {{ toString: () => "an object id" }}]) {{
            await pfws.next("{experiment.id}", {{ unit, fallback: [] }});
            pfws.event(unit, "{experiment.metric}", {{ value: 2, eventId: unit }});
        }}
        pfws.event(undefined, "{experiment.metric}");
    """
    assert run(program, service.url, service.key) == ["invalid_request"]
    assert [[*rewards.values()] for rewards in live_rounds(experiment).values()] == [[2]] * 4
