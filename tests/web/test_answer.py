"""What the top of an experiment's page says, in each state."""

import random
import re

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import CLICKS, GAUSSIAN, ok
from tests.harness.holds import confirming, held
from tests.harness.server import eventually
from tests.web.browsing import (
    PHONE,
    button,
    command,
    confirm,
    copied,
    expect_to_fit,
    figure,
    refresh,
)
from tests.web.experiments import WEB_TEST, import_clicks, observe, serve_visitors

CLEAR = {"a": 5, "b": 0, "c": 5}
REFUNDS = {"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": 0.2}
SLOTS = {"plain": "title", "bold": "title", "sketch": "image", "photo": "image"}
PAGE = {
    "structure": {"kind": "slots"},
    "arms": [{"name": name, "slot": slot} for name, slot in SLOTS.items()],
    "baseline": ["plain", "sketch"],
    "feedback": "total",
}


def expect_situation(page, serving, next_step):
    refresh(page)
    expect(page.locator(".serving p")).to_contain_text(serving)
    expect(page.locator(".next-step p")).to_contain_text(next_step)


def expect_conclusion(page, experiment, kind):
    """The page has the service's words, and no others, for the result and the next step."""
    conclusion = experiment.view()["conclusion"]
    assert conclusion["kind"] == kind
    refresh(page)
    expect(page.locator(".headline")).to_have_text(conclusion["text"])
    expect(page.locator(".next-step p")).to_have_text(conclusion["next_step"])


def numbers_in(text):
    return [float(one) for one in re.findall(r"-?\d+\.\d+", text.replace("−", "-"))]


def assert_shows(text, lift):
    """In points, to the rounding: the estimate first, and the limits last."""
    value, *_, lower, upper = numbers_in(text)
    wanted = [100 * lift[name] for name in ("value", "lower", "upper")]
    assert [value, lower, upper] == pytest.approx(wanted, abs=0.1)


def test_it_follows_an_experiment_from_the_list_to_its_decision(page, site, create):
    experiment = create(baseline=["a", "b"], id="0-first")
    page.goto(site.url)
    page.get_by_role("link", name=experiment.id).click()
    expect_conclusion(page, experiment, "running")

    means = {"a": 0.7, "b": 0, "c": 0.7}
    observe(experiment, 10, means)
    expect_conclusion(page, experiment, "running")
    expect(page.locator(".lift")).to_contain_text("higher, which is better")
    expect(figure(page, "Leader’s shortfall")).to_be_visible()
    expect(page.locator("[data-key='Rounds left'] .value")).to_contain_text("about")

    observe(experiment, 140, means)
    expect_conclusion(page, experiment, "better")
    expect(page.get_by_role("img", name="Progress reached 100% after 150 rounds")).to_be_visible()
    expect(page.locator(".margin")).to_contain_text("higher, which is better")
    expect(page.locator(".lift")).to_have_count(0)
    expect(page.locator(".traffic tbody tr")).to_have_count(3)
    for arm in experiment.view()["arms"]:
        cells = page.locator(f".arms tr[data-key='{arm['name']}']")
        shown = (
            f"{cells.locator('.mean').inner_text()} to {cells.locator('.interval').inner_text()}"
        )
        figures = [float(text.replace("−", "-")) for text in shown.split(" to ")]
        assert figures == pytest.approx([arm["mean"], arm["lower"], arm["upper"]], abs=0.01)

    ok(site.http.delete(experiment.path), 204)
    refresh(page)
    expect(page.locator("#notice")).to_have_text("This experiment has been deleted.")


def test_a_heuristic_stop_is_not_shown_as_sound(page, create, show):
    experiment = create(threshold="heuristic")
    observe(experiment, 40, CLEAR)
    show(experiment)
    expect_conclusion(page, experiment, "best")
    expect(page.locator("article")).to_have_attribute("data-tone", "doubtful")


def test_a_loser_shows_how_far_it_lost_and_later_rewards_leave_the_answer(page, create, show):
    experiment = create(**WEB_TEST)
    import_clicks(experiment, 5_000, control=750, green=500)
    show(experiment)
    expect_conclusion(page, experiment, "keep_baseline")
    expect(page.locator(".arms tr[data-key=green] .versus")).to_have_text(
        re.compile(r"−5\.0 points \(−33%\) −\d\.\d to −\d\.\d points")
    )
    answer = copied(page, "Copy answer")
    assert answer.startswith(f"{experiment.id}: Keep 'control'")

    late = [experiment.item({"control": 1}, event_id=f"late {n}") for n in range(40)]
    experiment.report_all(late)
    refresh(page)
    expect(figure(page, "Rounds")).to_contain_text("and 40 since")
    assert copied(page, "Copy answer") == answer
    expect(page.locator(".arms")).to_contain_text("40 rounds since the decision, and so differ")
    expect(page.locator(".margin")).to_have_count(0)  # it would be the lift again, reversed


def test_each_state_says_what_visitors_get_and_what_to_do(page, create, show):
    experiment = create(**WEB_TEST, max_rounds=2_010)
    show(experiment)
    expect_situation(page, "Visitors are split among control and green.", "Send it visitors")

    import_clicks(experiment, 1_000, control=100, green=115)
    expect_situation(page, "Visitors are split", "budget")

    ok(experiment.do("pause"))
    expect_situation(page, "Everyone gets control, the baseline.", "Resume it")
    expect(page.locator(".traffic h2")).to_have_text("Where traffic went")

    ok(experiment.do("resume"))
    last = experiment.batch(10)
    expect_situation(page, "all handed out, so new visitors get control", "budget")
    expect(page.locator(".traffic")).to_contain_text("No new visitors enter the test now.")

    experiment.answer(last, lambda _: 0.0)
    expect_situation(page, "Everyone gets control, the baseline.", "The data are kept")


def test_a_tie_ends_once_it_is_given_a_tolerance(page, create, show):
    experiment = create(**WEB_TEST)
    import_clicks(experiment, 1_000_000, control=100_000, green=100_000)
    show(experiment)
    expect_situation(page, "Visitors are split", "Set the smallest difference that matters")
    expect(page.locator(".arms .tag")).to_have_text(["Baseline", *["Level so far"] * 2])

    button(page.locator(".next-step"), "Change tolerance…").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Smallest lift that matters, in %").fill("5")
    confirm(dialog, "Save")
    expect_conclusion(page, experiment, "keep_baseline")
    expect(page.locator(".activity")).to_contain_text("Tolerance set to 5% of the baseline’s")


def test_a_multivariate_test_shows_each_slot_its_lift_and_its_end(page, create, show):
    experiment = create(
        **PAGE,
        interactions=False,
        reward=GAUSSIAN,
        min_duration_seconds=7 * 86_400,
        seed=1,
    )
    rng = random.Random(1)
    for _ in range(4):
        serve_visitors(
            experiment, 100, lambda action: {"reward": rng.gauss(2 * ("bold" in action), 1)}
        )
    page.clock.set_system_time("2100-01-01")  # only the service's clock may matter
    show(experiment)
    expect(page.locator(".slots tr[data-key=title]")).to_contain_text(
        re.compile("bold.*plain.*Settled")
    )
    expect(page.locator(".slots tr[data-key=image]")).to_contain_text("Not settled")
    expect(page.locator(".lift")).to_contain_text("higher, which is better")
    expect(figure(page, "Likely end")).to_contain_text("not before")
    expect(page.locator(".conditions")).to_contain_text("effects add up")
    expect(page.locator(".conditions h2")).to_have_text("Conditions, which the answer assumes")


def test_a_page_says_what_its_arms_figures_compare_and_promises_no_verdict(page, create, show):
    experiment = create(**PAGE, interactions=True, guardrails=[REFUNDS | {"tolerance": 0}])
    serve_visitors(experiment, 40, lambda _: {"reward": 0, "metrics": {"refund": 0}})
    show(experiment)
    expect(page.locator(".arms")).to_contain_text("swapping that arm alone into the baseline")
    expect(page.locator(".lift-trend")).to_contain_text("swapped alone into the baseline")
    guardrail = page.locator(".guardrail-0")
    expect(guardrail.locator("thead th")).to_have_text(["Arm", "Rate"])
    expect(guardrail).to_contain_text("a gap between two is no lift")
    expect(page.locator(":is(.guardrails, .guardrail-0) .badge")).to_have_text(
        ["No harm proven"] * 2
    )


def test_rates_lifts_and_segments_are_shown_with_the_services_figures(page, site, create, show):
    experiment = create(**WEB_TEST, attributes={"device": "category"}, seed=1)
    history, clicks = f"{experiment.path}/history", {"control": [], "green": []}
    for day, rate in enumerate((0.2, 0.4, 0.6)):
        devices = ["watch", *["mobile"] * 119, *["desktop"] * 80]
        served = experiment.batch(
            units=[
                {"unit": f"{experiment.id} {day} {number}", "attributes": {"device": device}}
                for number, device in enumerate(devices)
            ]
        )
        items = []
        for arm, rates in clicks.items():
            own = [one for one in served if one["action"] == [arm]]
            rewards = [int(place < rate * len(own)) for place in range(len(own))]
            items += [experiment.item({arm: r}, one) for r, one in zip(rewards, own, strict=True)]
            rates.append(100 * sum(rewards) / len(own))
        experiment.report_all(items)
        eventually(lambda day=day: len(ok(site.http.get(history))["points"]) > day)
    experiment.batch(7)
    view = experiment.view()
    page.set_viewport_size(PHONE)
    show(experiment)
    expect(figure(page, "Visitors").locator(".value")).to_have_text("607")
    expect(page.locator(".arms tr[data-key=control] .tag").first).to_have_text("Baseline")

    for arm, rates in clicks.items():
        dots = page.locator(f".rates [data-arm={arm}] circle").all_text_contents()
        assert [numbers_in(dot)[0] for dot in dots] == pytest.approx(rates, abs=0.051)
        assert dots[-1].endswith("in rounds 401 to 600")
    chart = page.locator(".lift-trend .chart")
    assert_shows(chart.get_attribute("aria-label"), view["arms"][1]["lift"])
    band, zero = (chart.locator(part).bounding_box() for part in (".limits", ".zero"))
    lift = view["arms"][1]["lift"]
    above_zero = (zero["y"] - band["y"]) / band["height"]
    assert above_zero == pytest.approx(lift["upper"] / (lift["upper"] - lift["lower"]), abs=0.02)

    rows = page.locator(".segments-0 tbody tr")
    expect(rows).to_contain_text(["mobile357", "desktop240", "Rare values, together3"])
    for place, segment in enumerate(view["segments"][:2]):
        assert_shows(rows.nth(place).locator("td").last.text_content(), segment["lift"])
    expect_to_fit(page)


def test_a_holdout_confirms_the_lift_until_it_is_ended(page, create, show):
    experiment = create(**WEB_TEST, holdout=0.25, guardrails=[REFUNDS], seed=1)
    rng = random.Random(1)

    def feedback_for(action):
        click = rng.random() < (0.8 if action == ["green"] else 0.2)
        return {"rewards": {action[0]: int(click)}, "metrics": {"refund": 0}}

    for _ in range(4):
        serve_visitors(experiment, 300, feedback_for)
    page.set_viewport_size(PHONE)
    show(experiment)
    expect_situation(
        page, "get green, but for 25% of new ones, who are held out on control", "Ship"
    )
    expect(page.locator(".holdout tr[data-key=after]")).to_contain_text("Lift confirmed")
    expect(page.locator(".later")).to_contain_text("Against the holdout since")
    expect(page.locator(".guardrail-0 tr[data-key=green]")).to_contain_text("Within tolerance")
    expect(page.locator("tr[data-key='after refund']")).to_be_visible()
    expect(page.locator(".answer .guardrails li")).to_have_text(
        "refund Within tolerance for the decision"
    )
    for explanation in ("not quite the one less the other", "its range is not the answer’s"):
        expect(page.locator(".holdout")).to_contain_text(explanation)
    expect(figure(page, "Lift")).to_contain_text("rounded outward")
    expect_to_fit(page)

    confirm(command(page, "End the holdout…"), "End the holdout")
    expect_situation(page, "Everyone gets green.", "Ship 'green'.")
    expect(page.locator(".setup [data-key=Method]")).to_contain_text("Randomised")


@pytest.mark.parametrize("ending", [{}, {"max_rounds": 300}], ids=["running", "ended"])
def test_a_hold_offers_its_mended_copy_and_can_be_accepted(page, site, show, ending):
    experiment = held(site.http, **ending)
    page.set_viewport_size(PHONE)
    page.goto(f"{site.url}/#/?q={experiment.id}")
    expect(page.locator(f"li[data-key='{experiment.id}'] .badges")).to_contain_text("Held")
    show(experiment)
    expect_conclusion(page, experiment, "inconclusive" if ending else "held")
    assert "Next step: Do not ship." in copied(page, "Copy answer")
    warnings = page.locator(".warnings")
    expect(warnings).to_contain_text(re.compile("which holds the decision.*as correlated"))
    expect_to_fit(page)

    button(page.locator(".next-step"), "Open the mended copy").click()
    button(page, "Create without an estimate").click()
    expect(page.locator("h1")).to_have_text(f"{experiment.id}-again")
    expect(page.locator(".setup [data-key=Method]")).to_contain_text("Randomised")

    show(experiment)
    button(warnings, "Decide in spite of the hold…").click()
    confirm(page.get_by_role("dialog"), "Accept the risk")
    expect_conclusion(page, experiment, "best")
    expect(page.locator(".conditions")).to_contain_text("in spite of 'correlation'")
    expect(page.locator(".activity")).to_contain_text("Allowed to decide in spite of correlation.")
    expect(button(page, "Decide in spite of the hold…")).to_have_count(0)


def test_a_winner_is_not_advised_until_it_is_confirmed_or_that_is_waived(page, site, show):
    experiment = confirming(site.http)
    show(experiment)
    expect_situation(page, "split between b and a", "Do not ship yet")
    expect(page.locator(".heading .badges")).to_contain_text("Confirming")
    expect(page.locator(".answer .guardrails li")).to_have_text(
        "refund Not known yet for the leader"
    )
    assert not re.search("Ship|[Rr]aise", page.locator("main").inner_text())
    confirm(command(page, "Decide without confirming…"), "Accept the risk")
    expect_conclusion(page, experiment, "better")
    expect(page.locator("article")).to_have_attribute("data-tone", "doubtful")


def test_a_harmful_arm_is_dropped_until_that_is_overruled(page, create, show):
    experiment = create(**WEB_TEST | {"arms": ["control", "green", "red"]}, guardrails=[REFUNDS])
    serve_visitors(
        experiment,
        300,
        lambda action: {"rewards": {action[0]: 0}, "metrics": {"refund": int(action == ["red"])}},
    )
    page.set_viewport_size(PHONE)
    show(experiment)
    expect(page.locator(".answer .guardrails")).to_be_in_viewport(ratio=1)
    expect(page.locator(".guardrail-0")).to_contain_text("tolerance allows a rise of 20 points.")
    expect(page.locator(".traffic tr[data-key=red]")).to_contain_text("dropped")
    expect_to_fit(page)
    expect(page.locator(".serving")).to_contain_text("split among control and green.")
    expect(page.locator(".answer .guardrails")).to_contain_text("Harmed by red (dropped)")
    expect(page.locator(".activity")).to_contain_text("'red' surely harms 'refund'")
    confirm(command(page, "Bring dropped arms back…"), "Accept the risk")
    expect(page.locator(".serving")).to_contain_text("split among control, green and red.")
    expect(page.locator(".guardrail-0 tr[data-key=red] .badge")).to_have_text(["Harmed"])
