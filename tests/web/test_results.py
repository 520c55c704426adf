"""What the results page says and draws."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import Experiment, edge, ok
from tests.web.experiments import STRUCTURES, observe

CLEAR = {"a": 5, "b": 0, "c": 5}
PHONE = {"width": 360, "height": 740}
MARKUP = '<img src=x onerror="window.wasRun=true">'


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_it_follows_an_experiment_from_the_list_to_its_decision(page, site):
    experiment = Experiment.create(site.http, baseline=["a", "b"], id="0-first")
    page.goto(site.url)
    page.get_by_role("link", name=experiment.id).click()
    headline = page.locator(".headline")
    expect(headline).to_contain_text("nothing is ahead")

    means = {"a": 0.7, "b": 0, "c": 0.7}
    observe(experiment, 10, means)
    expect(headline).to_have_text("a + c is ahead so far.")
    expect(page.locator(".explanation")).to_contain_text("This is not a decision")
    expect(page.locator("[data-key='Rounds left'] .value")).to_contain_text("about")

    observe(experiment, 140, means)
    expect(headline).to_have_text("a + c is the best, with 95% confidence.")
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
    expect(page.locator("#notice")).to_have_text("This experiment has been deleted.")


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({"threshold": "heuristic"}, "a + c was chosen by an unproven rule."),
        ({"epsilon": 0.1, "delta": 0.004}, "is within 0.1 of the best, with 99.6% confidence."),
        ({"reward": {"model": "gaussian", "sigma": 0.01}}, "read the warnings before you rely"),
        ({"reward": {"model": "gaussian", "sigma": 99}, "max_rounds": 9}, "No winner: the budget"),
    ],
)
def test_the_answer_claims_no_more_than_the_evidence(page, site, show, fields, sentence):
    experiment = Experiment.create(site.http, **fields)
    observe(experiment, 40, CLEAR)
    show(experiment)
    expect(page.locator(".headline")).to_contain_text(sentence)
    expect(page.locator(".warnings li")).to_have_count(len(experiment.view()["warnings"]))


@pytest.mark.parametrize("kind", STRUCTURES)
def test_the_structure_shows_the_leader(page, site, show, kind):
    experiment = Experiment.create(site.http, **STRUCTURES[kind])
    observe(experiment, 10)
    leader = experiment.view()["leader"]
    show(experiment)
    for size in ({"width": 1280, "height": 800}, PHONE):
        page.set_viewport_size(size)
        if kind == "explicit":
            expect(page.locator(".structure .tile.leader bdi")).to_have_text(leader)
        else:
            marked = page.locator(".structure :is(.tile.leader, g.leader .edge)")
            drawn = marked.evaluate_all("all => all.map(one => one.dataset.arm)")
            assert sorted(drawn) == sorted(leader)
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_500_arms_stay_readable_on_a_phone(page, site, show):
    pairs = itertools.islice(itertools.combinations(range(40), 2), 500)
    arms = [edge(f"link {a} to {b}", f"n{a}", f"n{b}") for a, b in pairs]
    experiment = Experiment.create(site.http, structure={"kind": "spanning_tree"}, arms=arms)
    observe(experiment, 5)
    page.set_viewport_size(PHONE)
    show(experiment)
    rows = page.locator(".arms tbody tr")
    expect(page.locator(".structure g.leader .edge")).to_have_count(39)
    expect(rows).to_have_count(25)
    assert not scrolls_sideways(page)
    assert rows.first.locator(".whisker").bounding_box()["width"] > 0.7 * PHONE["width"]

    page.get_by_role("button", name="Show 475 more").click()
    expect(rows).to_have_count(500)
    page.get_by_label("Filter arms").fill("link 3 to 17")
    observe(experiment, 1)
    expect(rows.locator(".count")).to_have_text(["6"])
    expect(page.get_by_label("Filter arms")).to_be_focused()


def test_names_and_descriptions_stay_text(page, site, show):
    arms = [edge(MARKUP, MARKUP, "t"), edge("__proto__", MARKUP, "t"), edge("w" * 200, MARKUP, "t")]
    structure = {"kind": "path", "source": MARKUP, "target": "t"}
    experiment = Experiment.create(site.http, structure=structure, arms=arms, description=MARKUP)
    observe(experiment, 10, {MARKUP: 5, "__proto__": 0, "w" * 200: 0})
    page.set_viewport_size(PHONE)
    show(experiment)
    expect(page.locator(".headline")).to_contain_text(f"{MARKUP} is the best")
    expect(page.locator(".description")).to_have_text(MARKUP)
    assert not scrolls_sideways(page)
    assert page.locator("main img").count() == 0
    page.get_by_role("link", name="All experiments").click()
    expect(page.locator(f"li[data-key='{experiment.id}']")).to_contain_text(MARKUP)
    assert page.evaluate("window.wasRun") is None
