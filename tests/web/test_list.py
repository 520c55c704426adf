"""The list of experiments."""

import random

import pytest
from playwright.sync_api import expect

from service.storage import tables
from tests.harness.damage import damage
from tests.harness.experiment import Experiment, ok
from tests.harness.holds import held
from tests.harness.server import Server, eventually
from tests.web.browsing import PHONE, button, confirm, expect_to_fit, link


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two pages of experiments. The last two are decided, and one of those has a warning."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('list')}/pfws.db") as server:
        for number in range(55):
            Experiment.create(server.http, id=f"test-{number:02}", description="Banners")
        ok(Experiment(server.http, "test-00").do("pause"))
        ok(held(server.http, id="z-doubtful", description="İzmir").accept("correlation"))
        rng, sound = (
            random.Random(0),
            Experiment.create(server.http, id="z-sound", description="İzmir"),
        )
        sound.answer(sound.batch(150), lambda arm: rng.gauss(5 * (arm != "b"), 0.3))
        eventually(lambda: ok(server.http.get("/experiments"))["counts"]["warnings"])
        yield server


def test_it_counts_pages_and_searches_over_all_pages(page, site):
    page.goto(site.url)
    ids = page.locator(".experiments a")
    counts = ["All 57", "Running 54", "Paused 1", "Decided 2", "Inconclusive 0", "With warnings 1"]
    expect(page.locator(".finder a")).to_have_text([*counts, "Switched off", "Held", "Damaged"])
    link(page, "Next page").click()
    expect(page.locator(".pager")).to_contain_text("Showing 51 to 57 of 57")
    link(page, "Previous page").click()
    expect(ids).to_have_text([f"test-{number:02}" for number in range(50)])

    page.get_by_label("Search experiments").press_sequentially("izmir")
    expect(ids).to_have_text(["z-doubtful", "z-sound"])
    expect(page.get_by_label("Search experiments")).to_be_focused()


def test_the_search_keeps_every_letter_through_a_pause_and_a_tab(page, site):
    page.clock.install()
    page.goto(site.url)
    box, ids = page.get_by_label("Search experiments"), page.locator(".experiments a")
    expect(ids).to_have_count(50)
    # On a busy computer, the next letter comes in straight after the search has set off.
    box.evaluate(
        """box => {
            const type = (text) => {
                box.value += text;
                box.dispatchEvent(new Event("input", { bubbles: true }));
            };
            type("z-");
            setTimeout(() => type("s"), 250);
        }"""
    )
    page.clock.run_for(250)
    expect(ids).to_have_text(["z-sound"])
    expect(box).to_have_value("z-s")

    page.clock.pause_at("2100-01-01")  # so that the tab is chosen before the search sets off
    box.fill("z-d")
    link(page, "Decided").click()
    expect(ids).to_have_text(["z-doubtful"])
    expect(box).to_have_value("z-d")


def test_a_decision_with_a_warning_is_marked_and_can_be_filtered(page, site):
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    link(page, "Decided").click()
    expect(page.locator(".experiments .badges")).to_have_text(
        ["✓Decided▲1 warningConditional", "✓Decided"]
    )
    link(page, "With warnings").click()
    expect(page.locator(".experiments a")).to_have_text(["z-doubtful"])
    expect_to_fit(page)


def test_both_ways_back_keep_the_filter_and_the_place(page, site):
    page.goto(f"{site.url}/#/?q=banners&status=running")
    row = link(page, "test-40")
    row.scroll_into_view_if_needed()
    place = row.bounding_box()["y"]
    for go_back in (page.go_back, link(page, "All experiments").click):
        row.click()
        expect(page.locator(".headline")).to_be_visible()
        go_back()
        expect(row).to_be_focused()
        assert row.bounding_box()["y"] == pytest.approx(place, abs=1)
        expect(page.get_by_label("Search experiments")).to_have_value("banners")
        expect(page.locator(".finder [aria-current]")).to_have_text("Running 54")


def test_experiments_in_trouble_are_filtered_and_a_damaged_one_can_be_deleted(page, site):
    off, listed, opened = (Experiment.create(site.http, id=id) for id in ("off", "bad", "worse"))
    waiting = held(site.http, id="waiting")
    ok(site.http.patch(off.path, json={"serve": ["a", "b"]}))
    damage(site, listed, tables.experiments, snapshot="{")
    damage(site, opened, tables.experiments, state="{")
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    for label, ids in {
        "Switched off": ["off"],
        "Held": ["waiting"],
        "Damaged": ["bad", "worse"],
    }.items():
        link(page.locator(".finder"), label).click()
        expect(page.locator(".experiments a")).to_have_text(ids)
    expect_to_fit(page)

    dialog = page.get_by_role("dialog")
    for experiment in (listed, opened):
        button(page, f"Delete {experiment.id}…").click()
        dialog.get_by_label("Type its id").fill(experiment.id)
        confirm(dialog, "Delete for good")
        assert site.http.get(experiment.path).status_code == 404
        if experiment is listed:
            link(page, opened.id).click()
            expect(page.locator("h1")).to_have_text(opened.id)
    for experiment in (off, waiting):
        ok(site.http.delete(experiment.path), 204)


def test_a_trailing_slash_opens_the_experiment(page, site):
    page.goto(f"{site.url}/#/experiments/z-sound/")
    expect(page.locator("h1")).to_have_text("z-sound")
