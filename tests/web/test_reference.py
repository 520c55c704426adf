"""The API reference. tests/service/test_openapi.py checks each of its examples."""

from playwright.sync_api import expect

from tests.harness.experiment import Experiment, ok
from tests.web.browsing import button, link, sign_in


def opened(page, name):
    operation = page.locator(f".opblock[id$='-{name}']")
    operation.locator(".opblock-summary-control").click()
    return operation


def execute(operation):
    """Send what the form holds, and return the reply."""
    button(operation, "Execute").click()
    return operation.locator(".live-responses-table")


def test_the_first_steps_work_with_nothing_typed_and_with_a_teams_key(page, keyed):
    page.goto(f"{keyed.url}/docs")
    sign_in(page, keyed.keys["admin"])
    expect(page.locator(".opblock").first).to_contain_text("Create experiment (admin)")
    for step, name, reply in (
        ("Create the experiment", "create_experiment", '"id": "ads.signup-button"'),
        ("Ask what to show", "get_next_assignment", '"assignment_id": "a'),
        ("Report that", "send_feedback", '"accepted": 1'),
        ("Read the result", "get_experiment", '"pending": 1'),
    ):
        link(page, step).click()
        operation = page.locator(f".opblock[id$='-{name}']")
        expect(execute(operation)).to_contain_text(reply)

    documented = operation.locator(".responses-table:not(.live-responses-table)")
    expect(documented.locator("[data-code='200']")).to_contain_text('"green"')
    expect(documented.locator("[data-code='404']")).to_contain_text("unknown_experiment")
    expect(documented).not_to_contain_text('"string"')

    experiment = Experiment(keyed.http, "ads.signup-button")
    expect(execute(opened(page, "import_observations"))).to_contain_text('"warnings": []')
    withdrawal = opened(page, "withdraw_assignment")
    given = withdrawal.locator("[data-param-name=assignment_id] input")
    expect(given).to_have_value("")
    given.fill(experiment.next(unit="visitor-17")["assignment_id"])
    given.blur()
    expect(execute(withdrawal)).to_contain_text("204")
    ok(keyed.http.delete(experiment.path), 204)


def test_the_key_is_sent_but_never_shown_and_signing_out_forgets_it(page, keyed):
    key = keyed.keys["client"]
    page.goto(f"{keyed.url}/docs#/Operations/get_identity")
    sign_in(page, key)
    operation = page.locator("#operations-Operations-get_identity")
    expect(execute(operation)).to_contain_text('"role": "client"')
    expect(operation.locator(".curl")).to_contain_text("X-API-Key: YOUR_KEY")
    assert key not in page.content()

    button(page, "Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert key not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
