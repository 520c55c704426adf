"""The sample code, run as it is shown, and the page's word that its calls have arrived."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import CLICKS, Experiment, new_id, ok
from tests.harness.server import environment
from tests.web.browsing import (
    ADMIN_KEY,
    PHONE,
    button,
    confirm,
    copied,
    expect_to_fit,
    refresh,
    sign_in,
)
from tests.web.experiments import WEB_TEST

INTERPRETERS = {
    "Python": [sys.executable, "-I", "-S", "-c"],  # with no installed package
    "Node.js": ["node", "--eval"],
    "curl": ["sh", "-ec"],
}
ODD = 'it\'s "$(odd)"\\ \u2028é'
DESCRIBED = {"attributes": {"device": "category"}, "metrics": [{"name": ODD, "reward": CLICKS}]}
PAIRS = {"structure": {"kind": "top_m", "m": 2}, "arms": ["a", "b", "c"], "baseline": ["a", "b"]}
EVENTS = {"metric": "paid", "window": {"seconds": 3_600, "default_reward": 0}}
KINDS = [DESCRIBED, PAIRS, PAIRS | {"feedback": "total"}, PAIRS | EVENTS, DESCRIBED | EVENTS]


def calls_for(fields, unit, action):
    """What a caller does for a visitor who got this action, and then for a new one."""
    has_each = len(action) > 1 and "feedback" not in fields
    calls = [["track", unit, ODD, 1, "id"]] if "metrics" in fields else []
    if "metric" in fields:
        calls += [["track", unit, "paid", 1, arm, *[arm] * has_each] for arm in action]
    else:
        calls += [["report", unit, dict.fromkeys(action, 1) if has_each else 1]]
    return [*calls, ["choose", f"next {unit}", *[{"device": ODD}] * ("attributes" in fields)]]


def written_in(language, calls, fields, action):
    if language == "curl":
        return "\n".join(shlex.join(as_words(*call, fields=fields, arms=action)) for call in calls)
    wait, lines = "await " if language == "Node.js" else "", []
    for name, *arguments in calls:
        unit, *rest = map(json.dumps, arguments)
        first = f"{wait}choose({unit})" if name == "report" else unit
        lines.append(f"{wait}{name}({', '.join([first, *rest])});")
    return f"(async () => {{ {''.join(lines)} }})();" if wait else "\n".join(lines)


def as_words(name, unit, *rest, fields, arms):
    if name == "choose":
        return [name, unit, *(f"{key}={value}" for given in rest for key, value in given.items())]
    if name == "report":
        return [name, unit, json.dumps(1 if "feedback" in fields else dict.fromkeys(arms, 1))]
    return [name, unit, *map(str, rest)]


def run(language, code):
    variables = environment(PFWS_API_KEY=ADMIN_KEY, no_proxy="*")
    command = [*INTERPRETERS[language], code]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    return done.stdout


def visit_of(http, unit):
    (visit,) = ok(http.post("/units/lookup", json={"unit": unit}))["assignments"]
    return visit


def test_each_kinds_code_sends_only_what_it_is_given_and_the_page_confirms_it(page, keyed):
    if missing := [name for name in ("node", "curl") if not shutil.which(name)]:
        pytest.skip(f"{missing[0]} is not installed")
    page.set_viewport_size(PHONE)
    page.goto(keyed.url)
    sign_in(page, ADMIN_KEY)
    dialog, arrivals = page.get_by_role("dialog"), page.locator(".arrivals li")
    for fields in KINDS:
        experiment = Experiment.create(keyed.http, **WEB_TEST | fields, id=f"code.{new_id()}")
        page.goto(f"{keyed.url}/#{experiment.path}?code")
        expect(dialog).to_contain_text(experiment.id)
        expect(arrivals.nth(1)).to_have_text("Outcomes None yet")
        for language in INTERPRETERS:
            button(dialog, language).click()
            code, unit = copied(page, "Copy code"), f"{ODD} {new_id()}"
            assert ADMIN_KEY not in code
            action = experiment.next(unit=unit)["action"]
            added = written_in(language, calls_for(fields, unit, action), fields, action)
            assert f"Connected to {experiment.id}" in run(language, code + added)

            visit = visit_of(keyed.http, unit)
            rewards = (
                {"reward": 1} if "feedback" in fields else {"rewards": dict.fromkeys(action, 1)}
            )
            assert visit.items() >= rewards.items()
            assert visit["metrics"] == ({ODD: 1} if "metrics" in fields else {})
            described = visit_of(keyed.http, f"next {unit}")["attributes"]
            assert described == ({"device": ODD} if "attributes" in fields else {})
        # So the code itself has enrolled nobody, and has reported nothing.
        view, each = experiment.view(), 1 if "feedback" in fields else len(action)
        assert (view["visitors"], view["received"]["rewards"]) == (6, 3 * each)

    confirm(dialog, "Close")
    refresh(page)
    assert view["rounds"] == 0
    expect(arrivals).to_contain_text(["Visitors 6 arrived", "Outcomes 3 arrived", "3 arrived"])
    expect_to_fit(page)
