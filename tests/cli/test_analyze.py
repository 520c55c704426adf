import io
import random
import sys
from pathlib import Path

import pytest

TOTALS = "variant;day;views;clicks\na;1.03.2026;1000;50\nb;1.03.2026;800;64\na;2.03.2026;500;10\n"
REPEATS = "visitor,variant,bought\nv1,a,0\nv2,b,1\nv1,a,1\nv3,a,1\n"
TALLIES = "arm,bought,count\na,1,40\na,0,960\nb,1,80\nb,0,920\n"
SCORES = "system score\n" + "a 4\na 5\nb 1\nb 2.5\n" * 200


@pytest.fixture
def analyze(pfws):
    def run(text, flags=""):
        Path("log.csv").write_text(text)
        return pfws(f"analyze log.csv {flags}")

    return run


def figures(view):
    return {arm["name"]: (arm["count"], arm["mean"]) for arm in view["arms"]}


def codes(warned):
    return [warning["code"] for warning in warned["warnings"]]


@pytest.mark.parametrize(
    ("text", "flags", "a", "b"),
    [
        ("player,variant,returned\n1,a,TRUE\n2,a,FALSE\n3,b,no\n", "", (2, 0.5), (1, 0)),
        ("region,variant,bought\nn,a,1\nn,a,0\ns,b,1\nn,b,1\n", "", (2, 0.5), (2, 1)),
        (",variant,click\n0,a,1\n1,b,0\n2,a,0\n", "", (2, 0.5), (1, 0)),
        ("click,variant,\n1,a,0\n0,b,1\n0,a,2\n", "", (2, 0.5), (1, 0)),
        ("May, all\n\nPage;Spent\na;0,5\nb;1,5\nb;2,5\n", "", (1, 0.5), (2, 2)),
        ("```\nuserId|Test Group|age|converted\n1|a|30|1\n2|b|41|0\n```\n", "", (1, 1), (1, 0)),
        ("test_id,arm,reward\n7,a,1\n7,a,1\n7,b,0\n", "", (2, 1), (1, 0)),
        (REPEATS, "--repeats first", (2, 0.5), (1, 1)),
        (REPEATS, "--event-column none", (3, 2 / 3), (1, 1)),
        ("a\tb\n1\t0\n0\t0\n1\t1\n1\t0\n", "", (4, 0.75), (4, 0.25)),
        ("a,b,age\n1,0,30\n1,,41\n", "--arm-columns a,b", (2, 1), (1, 0)),
        ("user,test_group,country,bought\n1,a,fr,1\n2,b,de,0\n", "", (1, 1), (1, 0)),
        ("arm,n,clicks\na,9,0\na,9,1\na,2,0\nb,4,1\n", "--trials-column n", (20, 0.05), (4, 0.25)),
        ("arm,age,has_clicked\na,30,1\nb,41,0\n", "", (1, 1), (1, 0)),
        ("user_hash,arm,reward\n" + "x,a,1\ny,b,0\n" * 50, "", (1, 1), (1, 0)),
        (TOTALS, "--trials-column views", (1500, 0.04), (800, 0.08)),
        (
            "arm,reward\na,-5\na,7\nb,99\n",
            "--low 0 --high 9 --set reward.clip=true",
            (2, 3.5),
            (1, 9),
        ),
    ],
)
def test_shapes(analyze, text, flags, a, b):
    view = analyze(text, f"{flags} --json").json
    assert figures(view) == {"a": pytest.approx(a), "b": pytest.approx(b)}
    assert (view["status"], view["decision"]) == ("inconclusive", None)


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (REPEATS, "", "line 4: event 'v1' has another reward"),
        (TOTALS, "", "--trials-column views"),
        (TOTALS, "--reward-column clicks --event-column day", "--trials-column views"),
        (TOTALS, "--trials-column views --reward gaussian", "bernoulli"),
        (TOTALS + "Total;;2300;124\n", "--trials-column views", "line 5: the row 'Total'"),
        ("variant,day_1,day_7\na,1,0\nb,1,1\n", "", "'day_1', 'day_7'; name one with --reward-col"),
        ("page,region,bought\na,n,1\nb,s,0\n", "", "'page', 'region'; name one with --arm-column"),
        ("page,region,bought\n" + "a,n,1\na,s,0\n" * 300 + "b,n,1\n", "", "--arm-column"),
        ("user,account,arm,reward\n1,1,a,1\n2,1,b,0\n", "", "--event-column"),
        ("id,arm,reward\n" + "1,a,1\n2,b,0\n" * 3, "", "--event-column"),
        ("layers,accuracy\n2,90.5\n3,91\n", "", "--arm-columns"),
        ("user_id,exposed,paid\n1,1,0\n2,0,1\n", "", "whether 'exposed', 'paid' are arms"),
        ("control,converted\n1,0\n0,1\n", "", "whether 'control', 'converted' are arms"),
        ("id,seen,carted,billed,paid\n1,1,1,0,0\n2,1,0,0,0\n", "", "--arm-columns"),
        ("day_1,day_7,user\n1,0,x\n1,1,y\n", "", "--arm-column"),
        ("age_group,test,bought\nold,a,1\nyoung,b,0\n", "", "'age_group', 'test'; name one"),
        ("version,cohort,bought\nv1,control,1\nv2,new,0\n", "", "'version', 'cohort'; name one"),
        ("country,ab,bought\nfr,0,1\nde,1,0\n", "", "'country', 'ab'; name one"),
        ("arm,credit_score,paid\na,700,1\nb,650,0\n", "", "'credit_score', 'paid'; name one"),
        ("ip,arm,reward\n" + "1,a,1\n2,b,0\n" * 3, "", "'ip' may hold the ids"),
        ("day_id,arm,views,clicks\n1,a,90,1\n2,b,9,0\n", "", "--trials-column views"),
        ("arm,sample_size,orders\na,900,40\nb,90,8\n", "", "--trials-column sample_size"),
        (TALLIES, "--trials-column count", "count the visitors who had each value of 'bought'"),
        ("arm,revenue\na,5\nb,\n", "", "line 3: the revenue is blank; write 0"),
        ("arm,reward\na,1\nb,0\n", "--feedback total", "each action"),
        ("arm,not_converted\na,1\nb,0\n", "", "--goal minimize"),
        ("a_ms,b_ms\n20,30\n", "--arm-columns a_ms,b_ms", "--goal minimize"),
        ("arm,latency_ms\na,20\nb,30\n", "", "--goal minimize"),
        ("v1,a,1\nv2,b,0\n", "", "found no header"),
        ("", "", "the file is empty"),
        ("arm,reward\n", "", "no rows"),
        ("arm,reward\na,1\n", "", "only the arm 'a'"),
        ("arm,reward\na,5\nb,5\n", "", "--low and --high"),
        ("arm,reward\na,1\nb,1e999\n", "", "line 3: reward for arm 'b'"),
        ("arm,reward\na,1\nb,0.5\nb,0\n", "--reward bernoulli", "line 3: reward for arm 'b'"),
        ("arm,reward\na,1\nb,7\n", "--low 0 --high 5", "line 3: reward for arm 'b'"),
        ("arm,reward\na,1\nb,7\n", "--set reward.clip=true", "clip needs a range"),
        ("arm,reward\na,1\nb,0\n", "--baseline c", "unknown arm 'c'"),
        ("arm,reward\na,1\nb,0\n", "--delta 2", "delta"),
        ("arm,reward\na,1\nb,0\n", "--arm-column page", "lacks 'page'"),
        ("arm,reward\n" + "".join(f"v{n},1\n" for n in range(10_001)), "", "10,000 arms"),
    ],
    ids=lambda value: value[:30],
)
def test_a_doubt_or_a_mistake_gets_one_line(analyze, text, flags, cause):
    assert cause in analyze(text, flags).error


def test_it_says_what_it_read_and_assumed(analyze):
    log = "region,group,bought\n" + "n,control,0\nn,control,1\ns,[b]new,1\n" * 100
    text, view = analyze(log).text, analyze(log, "--json").json
    for said in (
        "arms in 'group', rewards in 'bought', no ids. Not used: 'region'",
        "bernoulli, assumed",
        "'control', assumed",
        "maximize, assumed",
        "the one best arm, assumed",
        "if arms were given at random",
    ):
        assert said in text
        assert said in " ".join(view["notes"])
    assert "[b]new" in text
    decision = view["decision"]
    assert (decision["action"], decision["guarantee"]) == (["[b]new"], "conditional")
    assert (view["method"], view["definition"]["seasonal"]) == ("pooled", False)
    assert view["conclusion"]["text"] in text
    assert "at steady rates or steady shares" in text
    assert view["lift"]["value"] == pytest.approx(0.5)


def test_a_range_from_the_log_proves_nothing(analyze):
    for flags in ("", "--reward bounded", "--low 0"):
        view = analyze(SCORES, f"{flags} --json").json
        assert view["decision"]["guarantee"] == view["evidence"]["guarantee"] == "heuristic"
        assert codes(view) == codes(view["decision"]) == ["assumed_range"]
    assert "unproven" in analyze(SCORES).text
    view = analyze(SCORES, "--low 1 --high 5 --json").json
    assert (view["decision"]["guarantee"], codes(view)) == ("conditional", [])


def test_a_log_is_no_evidence_to_the_randomised_rule(analyze):
    view = analyze("arm,reward\n" + "a,1\nb,0\n" * 100, "--set seasonal=true --json").json
    assert (view["status"], view["method"]) == ("inconclusive", "randomised")
    assert "seasonal: false keeps them as evidence" in view["notes"][0]


@pytest.mark.parametrize(("spike", "status"), [(0, "decided"), (100, "inconclusive")])
def test_a_skewed_log_with_no_range_needs_more_rewards(analyze, spike, status):
    log = "arm,reward\n" + "a,50\nb,0\na,52\nb,2\n" * 500 + f"b,{spike}\n"
    assert analyze(log, "--reward gaussian --json").json["status"] == status


def test_arms_with_slots_are_taken_as_slots(analyze):
    Path("arms.csv").write_text("name,slot\na,x\nb,x\nc,y\nd,y\n")
    log = "arm,reward\n" + "a,1\nb,0\nc,0\nd,1\n" * 100
    assert analyze(log, "--definition arms.csv --json").json["decision"]["action"] == ["a", "d"]


def test_a_sorted_log_is_judged_whole(analyze):
    log = "arm,reward\n" + "a,1\nb,0\n" * 20_000 + "a,0\nb,1\n" * 20_000
    assert analyze(log, "--json").json["decision"] is None


@pytest.mark.parametrize(
    ("text", "correlated", "warned"),
    [
        ("visitor,arm,reward\nv1,a,1\nv2,b,0\n", False, []),
        ("visitor,arm,reward\nv1,a,1\nv1,b,1\nv2,a,0\n", True, ["units_in_several_arms"]),
        ("seg_id,arm,reward\n1,a,1\n1,b,1\n2,a,0\n2,b,1\n", True, []),
        ("control,treatment\n1,0\n1,\n", True, []),
        ("arm,reward\nblue,1\nBlue.,0\nred,0\n", False, ["similar_arms"]),
        ("arm,reward\n0,1\n1,0\n1.0,0\n", False, ["similar_arms"]),
        ("variant_a,variant_b\n1,0\n1,1\n", True, []),
        ("task_id,topic,p,q,r,s\n1,law,1,0,1,0\n2,art,1,1,0,0\n", True, []),
    ],
)
def test_arms_that_share_a_visitor_or_a_name(analyze, text, correlated, warned):
    view = analyze(text, "--json").json
    assert (view["definition"]["reward"]["correlated"], codes(view)) == (correlated, warned)


def test_a_gradual_start_can_make_a_winner_of_each_days_loser(analyze):
    log = "date,arm,n,clicks\n1 May,a,9000,270\n1 May,b,1000,20\n2 May,a,1000,110\n2 May,b,9000,900"
    view = analyze(log, "--trials-column n --json").json
    assert (view["decision"]["action"], codes(view["decision"])) == (["b"], ["changing_shares"])
    assert "only if you know that the cause of 'changing_shares'" in view["conclusion"]["next_step"]
    assert view["conclusion"]["later"] is None


def test_a_loser_shows_how_far_it_lost_and_a_tie_follows_the_flags(analyze):
    log = "arm,n,clicks\ncontrol,10000,2000\nnew,10000,{}"
    text = analyze(log.format(1000), "--trials-column n").text
    assert "Next step: Keep 'control'" in text
    assert "-0.1 (from -0.1" in next(line for line in text.splitlines() if line.startswith("new"))
    for ties, kind in (("baseline", "keep_baseline"), ("change", "no_worse")):
        flags = f"--trials-column n --relative-epsilon 0.2 --ties {ties} --json"
        assert analyze(log.format(2000), flags).json["conclusion"]["kind"] == kind


@pytest.mark.parametrize("order", [list, sorted, lambda rows: sorted(rows, key=lambda row: row[1])])
@pytest.mark.parametrize(("first_share", "warned"), [(0.5, []), (0.1, ["changing_shares"])])
@pytest.mark.parametrize(
    "form", ["2026-05-0{day}T10:{:02}:00Z", "1767{day}000{:02}000", "{day}.5."]
)
def test_shares_are_compared_by_day(analyze, form, first_share, warned, order):
    draw = random.Random(0)
    rows = [
        (form.format(draw.randrange(60), day=day), "ab"[draw.random() < share], draw.choice("01"))
        for day, share in draw.choices([(1, first_share), (2, 0.5), (3, 0.5)], k=6_000)
    ]
    log = "timestamp,arm,reward\n" + "\n".join(map(",".join, order(rows)))
    assert codes(analyze(log, "--json").json) == warned


@pytest.mark.parametrize("title", ["experiment_id", "Metric", "event_name"])
def test_a_log_of_several_experiments_or_metrics(analyze, title):
    log = f"{title},arm,reward\n" + "x,a,1\nx,b,0\nx,a,0\nx,b,0\n" * 3_000
    assert codes(analyze(log, "--json").json) == []
    assert codes(analyze(f"{log}y,a,1\n", "--json").json) == ["mixed_log"]


def test_an_action_is_one_arm_in_any_order(analyze):
    log = 'event_id|action|reward\n1|["b", "a"]|1\n2|["a","b"]|0\n3|["a", "c"]|1\n'
    assert figures(analyze(log, "--json").json) == {'["a", "b"]': (2, 0.5), '["a", "c"]': (1, 1)}


def test_it_says_that_a_blank_is_no_zero(analyze):
    assert "not a 0" in analyze("a,b\n1,0\n1,\n").text
    assert "not a 0" not in analyze("a,b\n1,0\n1,1\n").text


def test_one_persons_trials_are_not_independent(analyze):
    log = "user_id,group,views,clicks\n1,a,9,2\n2,b,5,0\n"
    assert codes(analyze(log, "--trials-column views --json").json) == ["repeated_trials"]


def test_a_structure_from_a_file_and_a_log_from_a_pipe(pfws, monkeypatch):
    Path("edges.csv").write_text("Source,Target\np,q\nq,r\np,r\n")
    log = b"p-q,q-r,p-r\n" + b"3,1,2\n" * 200
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(log)))
    flags = "--definition edges.csv --structure spanning_tree --sigma 1 --goal minimize --id net"
    view = pfws(f"analyze - {flags} --json").json
    assert (view["id"], sorted(view["decision"]["action"])) == ("net", ["p-r", "q-r"])


def test_it_agrees_with_an_import(online, analyze):
    flags = "--arm-column variant --reward-column clicks --trials-column views"
    analysed = analyze(TOTALS.replace("64", "164") + "b;2.03.2026;400;80\n", f"{flags} --json").json
    Path("arms.csv").write_text("name\na\nb\n")
    made = online("create arms.csv --set seasonal=false --json").json
    assert "2,700 new rewards" in online(f"import {made['id']} log.csv {flags}").text
    imported = online(f"status {made['id']} --json").json
    assert analysed.keys() == imported.keys()
    for field in ("status", "rounds", "arms", "evidence", "margin", "warnings"):
        assert analysed[field] == imported[field]
