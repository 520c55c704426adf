"""What the top of an experiment's page says, in each state."""

import random
import re

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import CLICKS, GAUSSIAN, ok
from tests.harness.holds import held
from tests.web.browsing import button, confirm, copied, figure, link, refresh
from tests.web.experiments import WEB_TEST, import_clicks, observe, serve_visitors

AS_A_LOG = "if the means or the arms’ shares were steady in its outside data"
CLEAR = {"a": 5, "b": 0, "c": 5}
REFUNDS = {"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": 0.2}


def expect_situation(page, serving, next_step):
    refresh(page)
    expect(page.locator(".serving p")).to_contain_text(serving)
    expect(page.locator(".next-step p")).to_contain_text(next_step)


def test_it_follows_an_experiment_from_the_list_to_its_decision(page, site, create):
    experiment = create(baseline=["a", "b"], id="0-first")
    page.goto(site.url)
    page.get_by_role("link", name=experiment.id).click()
    headline = page.locator(".headline")
    expect(headline).to_contain_text("nothing is ahead")

    means = {"a": 0.7, "b": 0, "c": 0.7}
    observe(experiment, 10, means)
    refresh(page)
    expect(headline).to_have_text("a + c is ahead so far.")
    expect(page.locator(".explanation")).to_contain_text("This is not a decision")
    expect(page.locator("[data-key='Rounds left'] .value")).to_contain_text("about")

    observe(experiment, 140, means)
    refresh(page)
    expect(headline).to_have_text(f"a + c is the best, with 95% confidence, {AS_A_LOG}.")
    expect(page.get_by_role("img", name="Progress reached 100% after 150 rounds")).to_be_visible()
    expect(page.locator(".margin")).to_contain_text("higher, which is better")
    expect(page.locator(".lift")).to_contain_text("higher, which is better")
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


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({"threshold": "heuristic"}, "a + c was chosen by an unproven rule."),
        ({"epsilon": 0.1, "delta": 0.004}, "is within 0.1 of the best, with 99.6% confidence, if"),
        ({"reward": {"model": "gaussian", "sigma": 0.01}}, "read the warnings before you rely"),
        ({"reward": {"model": "gaussian", "sigma": 99}, "max_rounds": 9}, "No winner: the budget"),
    ],
)
def test_the_answer_claims_no_more_than_the_evidence(page, create, show, fields, sentence):
    experiment = create(**fields)
    observe(experiment, 40, CLEAR)
    show(experiment)
    expect(page.locator(".headline")).to_contain_text(sentence)
    expect(page.locator(".warnings li")).to_have_count(len(experiment.view()["warnings"]))


def test_the_copied_answer_has_names_rates_and_lift_as_they_stood_at_the_decision(
    page, create, show
):
    experiment = create(**WEB_TEST)
    import_clicks(experiment, 5_000, control=500, green=750)
    show(experiment)
    expect_situation(page, "Everyone gets green.", "Ship it if the condition above holds")
    answer = copied(page, "Copy answer")
    found = re.match(
        rf"{experiment.id}: green is the best, with 95% confidence, {AS_A_LOG}\.\n"
        r"Its rate was 15\.0%, against 10\.0% for the baseline, control\. That is a lift of \+5\.0"
        r" points \(95% range: (\S+) to (\S+)\), or \+50% \((\S+)% to (\S+)%\)\.\n",
        answer,
    )
    assert found, answer
    lift = experiment.view()["decision"]["lift"]
    for kind, (low, high), step in (
        ("", found.groups()[:2], 0.1),
        ("relative_", found.groups()[2:], 1),
    ):
        assert 0 <= 100 * lift[f"{kind}lower"] - float(low) < step
        assert 0 <= float(high) - 100 * lift[f"{kind}upper"] < step

    late = [experiment.item({"control": 1}, event_id=f"late {n}") for n in range(40)]
    experiment.report_all(late)
    refresh(page)
    expect(figure(page, "Rounds")).to_contain_text("and 40 since")
    assert copied(page, "Copy answer") == answer


def test_each_state_says_what_visitors_get_and_what_to_do(page, create, show):
    experiment = create(**WEB_TEST, max_rounds=2_010)
    show(experiment)
    expect_situation(page, "Visitors are split among control and green.", "Connect your code")

    import_clicks(experiment, 1_000, control=100, green=115)
    expect_situation(page, "Visitors are split", "Raise the budget, which is unlikely")

    ok(experiment.do("pause"))
    expect_situation(page, "Everyone gets control, the baseline.", "Resume it")
    expect(page.locator(".headline")).to_have_text("The test is paused, with no decision.")
    expect(page.locator(".traffic h2")).to_have_text("Where traffic went")

    ok(experiment.do("resume"))
    last = experiment.batch(10)
    expect_situation(page, "all handed out, so new visitors get control", "10 pending assignments")
    expect(page.locator(".traffic")).to_contain_text("No new visitors enter the test now.")

    experiment.answer(last, lambda _: 0.0)
    expect_situation(page, "Everyone gets control, the baseline.", "goes on where it left off")


def test_equal_means_are_level_and_a_tie_at_the_budget_gets_one_advice(page, create, show):
    experiment = create(**WEB_TEST, max_rounds=2_000_000)
    import_clicks(experiment, 500, control=50, green=50)
    show(experiment)
    expect(page.locator(".headline")).to_have_text("control is level with green so far.")

    import_clicks(experiment, 999_500, control=99_950, green=99_950)
    expect_situation(page, "Everyone gets control", "Start a new experiment with a tolerance")
    expect(page.locator(".warnings li")).to_contain_text(["'control' seems to differ from 'green'"])
    assert not re.search(r"raise|ahead|\[", page.locator("main").inner_text(), re.IGNORECASE)


def test_a_multivariate_test_shows_each_slot_its_lift_and_its_end(page, create, show):
    slots = {"plain": "title", "bold": "title", "sketch": "image", "photo": "image"}
    experiment = create(
        structure={"kind": "slots"},
        arms=[{"name": name, "slot": slot} for name, slot in slots.items()],
        baseline=["plain", "sketch"],
        feedback="total",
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
    expect(page.locator(".explanation")).to_contain_text("effects add up")


def test_a_holdout_confirms_the_lift_until_it_is_ended(page, create, show):
    experiment = create(**WEB_TEST, holdout=0.25, guardrails=[REFUNDS], seed=1)
    rng = random.Random(1)

    def feedback_for(action):
        click = rng.random() < (0.8 if action == ["green"] else 0.2)
        return {"rewards": {action[0]: int(click)}, "metrics": {"refund": 0}}

    for _ in range(4):
        serve_visitors(experiment, 300, feedback_for)
    show(experiment)
    expect_situation(page, "get green, but for 25% of new ones, who are held out on control", "End")
    expect(page.locator(".holdout tr[data-key=after]")).to_contain_text("Lift confirmed")
    expect(page.locator("tr[data-key='after refund']")).to_contain_text("Within tolerance")

    button(page.locator(".next-step"), "End the holdout…").click()
    button(page, "End the holdout").click()
    expect_situation(page, "Everyone gets green.", "Ship it, and take the test out")
    expect(page.locator(".headline")).to_have_text(
        "green is the best, with 95% confidence, if the ranking holds still."
    )
    expect(page.locator(".setup [data-key=Method]")).to_contain_text("Randomised")


@pytest.mark.parametrize("ending", [{}, {"max_rounds": 300}], ids=["running", "ended"])
def test_a_hold_gives_its_cause_and_remedy_and_can_be_accepted(page, site, show, ending):
    experiment = held(site.http, **ending)
    page.goto(f"{site.url}/#/?q={experiment.id}")
    expect(page.locator(f"li[data-key='{experiment.id}'] .badges")).to_contain_text("Held")
    show(experiment)
    expect(page.locator(".headline")).to_contain_text("No winner" if ending else "held back by")
    expect(page.locator(".next-step")).to_contain_text("Ship nothing yet. Mend the cause of corr")
    expect(page.locator(".next-step button")).to_have_count(0)
    expect(page.locator(".setup [data-key=Method]")).to_contain_text("Pooled")
    assert "so that is no answer" in copied(page, "Copy answer")
    warnings = page.locator(".warnings")
    expect(warnings).to_contain_text(re.compile("which holds the decision.*as correlated"))

    button(warnings, "Decide in spite of the hold…").click()
    confirm(page.get_by_role("dialog"), "Accept the risk")
    expect(page.locator(".headline")).to_contain_text("b + c was chosen, but read the warnings")
    expect(page.locator(".answer .caveat")).to_contain_text("only if correlation did no harm")
    expect(page.locator(".activity")).to_contain_text("Allowed to decide in spite of correlation.")
    expect(button(page, "Decide in spite of the hold…")).to_have_count(0)


def test_a_harmed_guardrail_says_why_the_test_is_off(page, create, show):
    experiment = create(**WEB_TEST, holdout=0.5, guardrails=[REFUNDS], seed=1)
    serve_visitors(
        experiment,
        1_000,
        lambda action: {"rewards": {action[0]: 0}, "metrics": {"refund": int(action == ["green"])}},
    )
    show(experiment)
    expect_situation(page, "Everyone gets control. The guardrail 'refund'", "what harmed refund")
    expect(page.locator("tr[data-key='during refund']")).to_contain_text("Harmed")
    expect(page.locator(".activity")).to_contain_text("The guardrail refund was harmed.")
    assert "The holdout showed harm to refund." in copied(page, "Copy answer")

    experiment.http.patch(experiment.path, json={"serve": None})
    expect(page.locator(".next-step")).to_contain_text("Watch the harmed guardrail")
    link(page, "All experiments").click()
    page.get_by_role("searchbox").fill(experiment.id)
    expect(page.locator(f"li[data-key='{experiment.id}']")).to_contain_text("guardrail harmed")
