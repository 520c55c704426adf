"""What only Node has: its ways to exit, and its own kinds of value."""

import subprocess

from tests.clients.driven import PATIENT, TYPESCRIPT, require_typescript
from tests.harness.server import free_port


def run(program, url):
    require_typescript()
    start = f"""
        import {{ Client }} from "{(TYPESCRIPT / "dist/index.js").as_uri()}";
        const onDrop = ({{ reason }}) => {{ console.log(reason); throw new Error("a bug") }};
        const pfws = new Client("{url}", {{ onDrop }});
    """
    command = ["node", "--input-type=module", "--eval", start + program]
    return subprocess.check_output(command, text=True, timeout=PATIENT).split()


def test_an_abrupt_exit_reports_what_is_queued(service):
    assert run('pfws.event("u", "m"); process.exit();', service.url) == ["closed"]


def test_a_program_ends_though_the_service_stays_away():
    assert run('pfws.event("u", "m");', f"http://127.0.0.1:{free_port()}") == ["closed"]


def test_values_that_json_would_change_are_dropped(service):
    program = 'for (const reward of [NaN, 1n]) pfws.feedback("e", "a", { reward });'
    assert run(program, service.url) == ["invalid_request"] * 2
