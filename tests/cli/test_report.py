import json
from html.parser import HTMLParser
from pathlib import Path

from tests.harness.experiment import ONE, Experiment

MARKUP = "</title></text><script>alert(1)</script>{{ 7*7 }}'&"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.text += data

    def assert_shows(self, conclusion):
        assert "script" not in self.tags
        assert not self.attributes & {"src", "href"}
        for said in (conclusion["text"], conclusion["next_step"], *conclusion["conditions"]):
            assert said in self.text


def test_a_logs_report_has_its_tables_and_charts_and_keeps_text_as_text(pfws):
    arms = "control", MARKUP
    rows = [
        f"2026-03-0{1 + n % 3},{arms[n % 2]},{MARKUP}{n % 5},{int(n % 4 == 1)},{n % 7}"
        for n in range(600)
    ]
    Path("log.csv").write_text("\n".join([f"date,variant,{MARKUP},bought,revenue", *rows]))
    view = pfws("analyze log.csv --report out.html --json --by", MARKUP, "--id", MARKUP).json
    page = Page("out.html")
    page.assert_shows(view["conclusion"])
    assert (page.tags.count("table"), page.tags.count("svg"), page.tags.count("polyline")) == (
        3,
        5,
        2,
    )
    assert all(said in page.text for said in (f"{MARKUP}4", "Metric revenue", "2026-03-02"))


def test_an_experiments_report_has_the_services_conclusion_and_never_the_salt(online, http):
    clicks = {"model": "bernoulli"}
    experiment = Experiment.create(
        http,
        arms=["control", MARKUP],
        structure=ONE,
        reward=clicks,
        description=MARKUP,
        attributes={"device": "category"},
        metrics=[{"name": "signup", "reward": clicks}],
        guardrails=[{"metric": "refund", "reward": clicks, "goal": "minimize", "tolerance": 0.1}],
    )
    online(f"status {experiment.id} --report empty.html")
    assert "No answer yet" in Page("empty.html").text
    units = [{"unit": f"u{n}", "attributes": {"device": f"kind {n % 2}"}} for n in range(100)]
    experiment.answer(experiment.batch(units=units), lambda arm: int(arm == MARKUP))
    view = json.loads(online(f"status {experiment.id} --report out.html --json").text)
    page = Page("out.html")
    page.assert_shows(view["conclusion"])
    assert all(said in page.text for said in ("Metric signup", "Guardrail refund", "kind 1"))
    assert view["salt"] not in Path("out.html").read_text()
    assert "needs an experiment's id" in online("status --report out.html").error
