"""Arms on the page: their structure, their names, and hundreds of them under live traffic."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import ONE, edge
from tests.web.browsing import PHONE, button, command, copied, expect_to_fit, figure, refresh
from tests.web.experiments import STRUCTURES, observe

MARKUP = '<img src=x onerror="window.wasRun=true">'
MANY = [f"arm {number}" for number in range(500)]


def rerank(page, experiment, round):
    """Give the arms a new order, which is too close to decide."""
    means = {name: index * (7 + 4 * round) % 500 / 100 for index, name in enumerate(MANY)}
    observe(experiment, 1, means)
    refresh(page)


@pytest.mark.parametrize("kind", STRUCTURES)
def test_the_structure_shows_the_leader(page, create, show, kind):
    experiment = create(**STRUCTURES[kind])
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
    expect_to_fit(page)


def test_long_names_are_whole_on_the_page_and_when_copied(page, create, show):
    names = [f"{'the spring campaign, with the new photograph, ' * 2}{end}" for end in "ABC"]
    experiment = create(structure=ONE, arms=names, baseline=names[:1])
    observe(experiment, 10, dict(zip(names, (0, 0, 5), strict=True)))
    show(experiment)
    expect(page.locator(".headline")).to_contain_text(names[2])
    assert sorted(page.locator(".arms tbody bdi").all_inner_texts()) == names
    answer = copied(page, "Copy answer")
    assert f"{names[2]!r} is better than {names[0]!r}" in answer


def test_a_large_matching_labels_every_node_whole_in_any_script(page, create, show):
    left = [f"Regional distribution warehouse, northern district {n}" for n in range(14)]
    left += [f"مستودع التوزيع الإقليمي في المنطقة الشمالية رقم {n}" for n in range(6)]
    right = [f"東京都千代田区丸の内配送センター第{n}倉庫" for n in range(25)]
    arms = [edge(f"e{n}", *ends) for n, ends in enumerate(itertools.product(left, right))]
    page.set_viewport_size(PHONE)
    show(create(structure={"kind": "matching"}, arms=arms))

    def letters(texts):
        return sorted("".join(filter(str.isalnum, text)) for text in texts)

    labels = page.locator(".node-label")
    assert letters(labels.all_text_contents()) == letters(left + right)
    frame = page.locator(".graph").bounding_box()
    boxes = labels.evaluate_all(
        "all => all.map(one => one.getBBox()).map(b => [b.x, b.x + b.width])"
    )
    assert all(start >= -1 and end <= frame["width"] + 1 for start, end in boxes)


def test_the_filter_ignores_case_and_accents(page, create, show):
    show(create(arms=["İstanbul", "Zürich", "Diyarbakır"]))
    for typed, name in (("istanbul", "İstanbul"), ("ZURICH", "Zürich"), ("bakir", "Diyarbakır")):
        page.get_by_label("Filter arms").fill(typed)
        expect(page.locator(".arms tbody bdi")).to_have_text([name])


def test_order_scroll_focus_and_selection_hold_while_500_arms_rerank(page, create, show):
    experiment = create(structure=ONE, arms=MANY, reward={"model": "gaussian", "sigma": 50})
    rerank(page, experiment, 0)
    show(experiment)
    rows = page.locator(".arms tbody tr")
    expect(rows).to_have_count(25)
    button(page, "Show 475 more").press("Enter")
    expect(rows.nth(25)).to_be_focused()
    focused = page.locator(f".arms tr[data-key='{rows.nth(25).get_attribute('data-key')}']")

    rows.nth(250).scroll_into_view_if_needed()
    order, place = rows.locator("bdi").all_text_contents(), rows.nth(250).bounding_box()["y"]
    for round in (1, 2):
        rerank(page, experiment, round)
        expect(figure(page, "Rounds").locator(".value")).to_have_text(f"{round + 1}")
        assert rows.locator("bdi").all_text_contents() == order
        assert rows.nth(250).bounding_box()["y"] == pytest.approx(place, abs=4)
        expect(focused).to_be_focused()

    leader = experiment.view()["leader"]
    assert order[:1] != leader
    button(page, "Sort again").click()
    expect(rows.first.locator("bdi")).to_have_text(leader)

    name = rows.nth(250).locator("bdi")
    selected = name.inner_text()
    name.select_text()
    rerank(page, experiment, 3)
    expect(page.locator("#toast")).to_contain_text("wait while text is selected")
    assert page.evaluate("getSelection().toString()") == selected
    page.evaluate("getSelection().removeAllRanges()")
    expect(figure(page, "Rounds").locator(".value")).to_have_text("4")

    page.get_by_label("Filter arms").fill("arm 499")
    rerank(page, experiment, 4)
    expect(rows.locator(".count")).to_have_text(["5"])
    expect(page.get_by_label("Filter arms")).to_be_focused()


def test_no_card_or_tile_moves_as_the_lead_passes_to_and_from_the_baseline(page, create, show):
    experiment = create(**STRUCTURES["top_m"], baseline=["news", "sport"])
    observe(experiment, 2, {"news": 1, "sport": 1, "video": 0, "food": -1})
    page.set_viewport_size(PHONE)
    show(experiment)
    expect(page.locator(".lift")).to_contain_text("The baseline leads.")

    def layout():
        keys = "all => all.map(one => one.dataset.key)"
        row = page.locator(".arms tr[data-key=video]").bounding_box()
        return page.locator(".card, .tile, tbody tr").evaluate_all(keys), round(row["y"])

    page.locator(".arms tr[data-key=video]").hover()
    (order, place), heights = layout(), []
    for rounds, means, leads in (
        (3, {"news": 0, "sport": 0, "video": 1.5, "food": 2}, "higher, which is better"),
        (4, {"news": 1.5, "sport": 1.5, "video": 0, "food": 0}, "The baseline leads."),
    ):
        observe(experiment, rounds, means)
        refresh(page)
        expect(page.locator(".lift")).to_contain_text(leads)
        assert layout() == (order, pytest.approx(place, abs=2))
        heights.append(page.locator(".lift").bounding_box()["height"])
    assert heights[1] == heights[0]


def test_on_a_phone_a_large_tree_names_every_node_and_the_plots_scale_is_in_words(
    page, create, show
):
    pairs = itertools.islice(itertools.combinations(range(40), 2), 500)
    arms = [edge(f"link {a} to {b}", f"warehouse {a}", f"warehouse {b}") for a, b in pairs]
    experiment = create(structure={"kind": "spanning_tree"}, arms=arms)
    observe(experiment, 5)
    page.set_viewport_size(PHONE)
    show(experiment)
    expect(page.locator(".structure g.leader .edge")).to_have_count(39)
    labels, frame = page.locator(".node-label"), page.locator(".graph").bounding_box()
    names = [text.strip("\u2068\u2069") for text in labels.all_text_contents()]
    assert names == [f"warehouse {number}" for number in range(40)]
    boxes = labels.locator("text").evaluate_all(
        "all => all.map(one => one.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
    )
    assert all(x >= -1 and right <= frame["width"] + 1 for x, _, right, _ in boxes)
    assert all(y >= -3 and bottom <= frame["height"] + 3 for _, y, _, bottom in boxes)
    for first, second in itertools.combinations(boxes, 2):
        across, down = (min(first[i + 2], second[i + 2]) - max(first[i], second[i]) for i in (0, 1))
        assert across <= 1 or down <= 3
    expect_to_fit(page)
    assert page.locator(".arms .whisker").first.bounding_box()["width"] > 0.7 * PHONE["width"]
    expect(page.locator(".arms thead .plot")).to_be_hidden()
    expect(page.get_by_text("Each plot runs from")).to_be_visible()


def test_names_and_descriptions_stay_text(page, create, show):
    arms = [edge(MARKUP, MARKUP, "t"), edge("__proto__", MARKUP, "t"), edge("w" * 200, MARKUP, "t")]
    structure = {"kind": "path", "source": MARKUP, "target": "t"}
    experiment = create(structure=structure, arms=arms, description=MARKUP)
    observe(experiment, 10, {MARKUP: 5, "__proto__": 0, "w" * 200: 0})
    page.set_viewport_size(PHONE)
    show(experiment)
    expect(page.locator(".headline")).to_contain_text(f"{MARKUP!r} is the best")
    expect(page.locator(".description")).to_have_text(MARKUP)
    expect(page.locator(".activity")).to_contain_text(f"{MARKUP!r} is the best")
    expect_to_fit(page)

    dialog = command(page, "Retire arms…")
    dialog.get_by_label(MARKUP).check()
    button(dialog, "Retire for good").click()
    expect(dialog.get_by_role("alert")).to_contain_text("This would break the decision.")
    expect(dialog).to_contain_text(MARKUP)
    assert page.locator("main img, dialog img").count() == 0
    button(dialog, "Cancel").click()

    page.get_by_role("link", name="All experiments").click()
    page.get_by_label("Search experiments").fill(MARKUP)
    expect(page.locator(".experiments li")).to_contain_text([MARKUP])
    assert page.evaluate("window.wasRun") is None
