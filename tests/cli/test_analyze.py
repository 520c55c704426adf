import gzip
import io
import shlex
import sys
from pathlib import Path

import polars as pl
import pytest

from service.tabular import assignments
from tests.harness.experiment import ONE, Experiment

CLICKS = {"model": "bernoulli"}
TOTALS = "variant;day;views;clicks\na;1.03.2026;1000;50\nb;1.03.2026;800;64\na;2.03.2026;500;10\n"
REPEATS = "visitor,variant,bought\nv1,a,0\nv2,b,1\nv1,a,1\nv3,a,1\n"
TALLIES = "arm,bought,count\na,1,40\na,0,960\nb,1,80\nb,0,920\n"
NAMED_TALLIES = "banner,outcome,n\na,click,30\na,no-click,470\nb,click,60\nb,no-click,440\n"
TIMED = "user,at,arm,reward\nu,2026-01-02,a,1\nu,2026-01-01,a,0\nv,2026-01-01,b,1\n"
RUNNING = (
    "day,arm,users,orders\n1,a,100,10\n1,b,100,10\n2,a,200,20\n2,b,200,20\n3,a,300,30\n3,b,300,60\n"
)
EVENTS = (
    "user,group,event,revenue\n1,a,view,\n1,a,click,\n1,,purchase,5\n1,a,purchase,9\n2,a,view,\n"
    "3,b,view,\n4,b,view,\n4,b,click,\n"
)
LONG = "visitor,arm,reward\n" + "".join(f"v{n},{'ab'[n % 2]},0\n" for n in range(900))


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
        (TOTALS, "", (1500, 0.04), (800, 0.08)),
        (TOTALS, "--trials-column none", (2, 30), (1, 64)),
        (REPEATS, "", (3, 2 / 3), (1, 1)),
        (REPEATS, "--repeats sum", (2, 1), (1, 1)),
        ("id,arm,reward\n01,a,1\n1.0,a,1\n 1 ,a,1\n2,b,0\n", "--event-column id", (1, 1), (1, 0)),
        ("arm,team_size,bought\na,9,1\na,4,0\nb,7,1\n", "", (2, 0.5), (1, 1)),
        ("arm,reward\nA,1\na,0\na.,1\na,1\nb,0\n", "", (4, 0.75), (1, 0)),
        (TIMED, "--repeats first", (1, 0), (1, 1)),
        (TALLIES, "", (1000, 0.04), (1000, 0.08)),
        (TALLIES, "--trials-column count", (1000, 0.04), (1000, 0.08)),
        (NAMED_TALLIES, "", (500, 0.06), (500, 0.12)),
        ("arm,rating,count\na,1,10\na,5,30\nb,1,30\nb,5,10\n", "", (40, 4), (40, 2)),
        (
            'arm,visitors,orders\na,"50,000","1,000"\nb,"40,000","2,000"\n',
            "",
            (5e4, 0.02),
            (4e4, 0.05),
        ),
        ("arm;users;orders\na;50.000;1.000\nb;40.000;2.000\n", "", (5e4, 0.02), (4e4, 0.05)),
        ("arm,users,conversion rate\na,100,5%\nb,100,0.5%\n", "", (100, 0.05), (100, 0.005)),
        ("day,a_users,a_orders,b_users,b_orders\n1,9,3,8,1\n2,1,1,2,0\n", "", (10, 0.4), (10, 0.1)),
        ("arm,n,mean,sd\na,30,5,2\nb,40,6,3\na,10,9,2\n", "", (40, 6), (40, 6)),
        (RUNNING, "", (300, 0.1), (300, 0.2)),
        (RUNNING, "--repeats sum", (600, 0.1), (600, 0.15)),
        (EVENTS, "", (2, 0.5), (2, 0)),
        (EVENTS, "--reward-column purchase", (2, 0.5), (2, 0)),
        (EVENTS, "--reward-column revenue", (2, 7), (2, 0)),
        (EVENTS, "--reward-column click", (2, 0.5), (2, 0.5)),
        (EVENTS, "--metric click", (2, 0.5), (2, 0)),
        (
            "visitor,arm,revenue\n1,a,$10.00\n2,b,$4.50\n3,a,$0.00\n4,b,$20\n",
            "",
            (2, 5),
            (2, 12.25),
        ),
        ("pupil,arm,saves\n1,a,1\n2,b,NA\n3,b,1\n4,a,0\n5,b,1\n6,,1\n", "", (2, 0.5), (2, 1)),
        ("arm,revenue\na,5\na,\nb,\n", "--missing zero", (2, 2.5), (1, 0)),
        ("metric,arm,value\nx,a,1\nx,b,2\ny,a,7\ny,b,8\n", "--where metric=y", (1, 7), (1, 8)),
        ("arm,reward\na,1\nb,0\nc,1\n", "--where arm=a --where arm=b", (1, 1), (1, 0)),
        (
            'arm,reward,note\na,1,5" screen\nb,0,x\narm,reward,note\n,,\na,0,y\n',
            "",
            (2, 0.5),
            (1, 0),
        ),
        (
            "arm,reward\na,-5\na,7\nb,99\n",
            "--low 0 --high 9 --set reward.clip=true",
            (2, 3.5),
            (1, 9),
        ),
        ("page,time\na,0.5\nb,2\nb,3\n", "--goal maximize", (1, 0.5), (2, 2.5)),
        ("arm,view_user_cnt,order_user_cnt\na,900,45\nb,800,80\n", "", (900, 0.05), (800, 0.1)),
        ("arm,not_converted,converted\na,950,50\nb,920,80\n", "", (1000, 0.05), (1000, 0.08)),
        ("arm,successes,failures\na,50,950\nb,0,1\n", "", (1000, 0.05), (1, 0)),
        ("arm,clicked,not_clicked\na,1,0\na,0,1\nb,1,0\n", "", (2, 0.5), (1, 1)),
        (TALLIES.replace("count", "qty"), "--trials-column qty", (1000, 0.04), (1000, 0.08)),
        ("customer,arm,bought\n" + "new,a,1\nold,a,0\nnew,b,0\n" * 20, "", (40, 0.5), (20, 0)),
        ("email,arm,bought\n" + "0,a,1\n1,a,0\n0,b,0\n" * 20, "", (40, 0.5), (20, 0)),
        ("arm,bought\na,1\nNA,1\nb,0\nNULL,0\n", "", (1, 1), (1, 0)),
        ("id,arm,converted\n1,a,oui\n2,b,non\n", "", (1, 1), (1, 0)),
        ("arm,bought\n" + "a,N\nb,N\n" * 299 + "a,Y\nb,N\n", "", (300, 1 / 300), (300, 0)),
        (
            "arm,click,bought\n" + "a,1,\nb,1,\n" * 299 + "a,1,1\nb,1,\n",
            "--missing zero",
            (300, 1 / 300),
            (300, 0),
        ),
    ],
)
def test_shapes(analyze, text, flags, a, b):
    view = analyze(text, f"{flags} --json").json
    assert figures(view) == {"a": pytest.approx(a), "b": pytest.approx(b)}


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (TOTALS, "--trials-column views --reward gaussian", "bernoulli"),
        (TOTALS + "Total;;2300;124\n", "--trials-column views", "line 5: the row 'Total'"),
        ("variant,day_1,day_7\na,1,0\nb,1,1\n", "", "'day_1', 'day_7'; name one with --reward-col"),
        ("page,region,bought\na,n,1\nb,s,0\n", "", "'page', 'region'; name one with --arm-column"),
        ("page,region,bought\n" + "a,n,1\na,s,0\n" * 300 + "b,n,1\n", "", "--arm-column"),
        ("layers,accuracy\n2,90.5\n3,91\n", "", "--arm-columns"),
        ("control,converted\n1,0\n0,1\n", "", "--arm-column"),
        ("id,seen,carted,billed,paid\n1,1,1,0,0\n2,1,0,0,0\n", "", "--arm-columns"),
        ("day_1,day_7,user\n1,0,x\n1,1,y\n", "", "--arm-column"),
        ("version,cohort,bought\nv1,control,1\nv2,new,0\n", "", "'version', 'cohort'; name one"),
        ("arm,revenue\na,5\nb,\n", "", "--missing zero"),
        ("arm,reward\na,1\nb,0\n", "--feedback total", "each action"),
        ("arm,not_converted\na,1\nb,0\n", "", "--goal minimize"),
        ("a_ms,b_ms\n20,30\n", "--arm-columns a_ms,b_ms", "--goal minimize"),
        ("v1,a,1\nv2,b,0\n", "", "found no header"),
        ("", "", "the file is empty"),
        ("arm,reward\n", "", "no rows"),
        ("arm,reward\na,1\n", "", "only the arm 'a'"),
        ("arm,reward\na,1\nb,1e999\n", "", "line 3: the reward is beyond"),
        ("arm,reward\na,1\nb,0.5\nb,0\n", "--reward bernoulli", "line 3: the reward 0.5"),
        ("arm,reward\na,1\nb,7\n", "--low 0 --high 5", "line 3: the reward 7"),
        ("arm,reward\na,1\nb,7\n", "--set reward.clip=true", "clip needs a range"),
        ("arm,reward\na,1\nb,0\n", "--baseline c", "'c' is not one of the arms"),
        ("arm,load_time\na,20\nb,30\n", "", "--goal minimize"),
        (
            "age_group,country,bought\nold,fr,1\nyoung,de,0\n",
            "",
            "'age_group', 'country'; name one",
        ),
        (NAMED_TALLIES, "--arm-column banner --reward-column n", "the rows seem to be counts"),
        ('"visitor,variant,bought"\n"1,a,1"\n"2,b,0"\n', "", "each line has quotes round all"),
        ("arm,revenue\na,$5\nb,€5\n", "", "line 3: the revenue is in both $ and €"),
        ("arm,n,orders\na,9,10\nb,9,1\n", "--trials-column n", "line 2: 10 successes in 9"),
        ("a,b,day\n1,0,1\n0,1,2\n1,1,Total\n", "", "line 4: the row 'Total'"),
        (
            "experiment_id,arm,reward\nx,a,1\nx,b,0\nx,a,0\ny,a,1\n" * 9,
            "",
            "--where experiment_id=y",
        ),
        ("arm,reward\na,1\nb,0\n", "--where arm=c", "no row has 'c'"),
        ("arm,reward\na,1\nb,0\n", "--split a=1,c=2", "each of the arms 'a', 'b'"),
        ("arm,reward\na,1\nb,0\n", "--split a=0,b=2", "a share above 0"),
        ("arm,reward\na,1\nb,0\n", "--metric spend", "lacks 'spend'"),
        ("arm,reward\na,1\nb,0\n", "--report log.csv", "must end in .html"),
        ("arm,bought,revenue\na,1,5\nb,0,0\n", "--covariate revenue", "seems to be an outcome"),
        ("user,arm,event\n1,a,click\n2,b,purchase\n", "", "marks a visitor's arrival"),
        ("arm,total,bought\na,9,1\nb,7,0\n", "", "--trials-column none"),
        (LONG + "w,a,x\n", "", "line 902: the reward 'x'"),
        (LONG + "w,a,1,1\nx,a\n", "", "line 902: 4 values"),
        (LONG + 'w,a,"1"1\nz,b,1\n', "", "line 902: the reward"),
        (LONG + '"w,a,1\nz,b,1\n', "", "line 902: "),
        (LONG + ",a,1\n", "", "line 902: the visitor is blank"),
        (LONG + '"w\n\nw",a,1\n\nz,Total,1\n', "", "line 906: the row 'Total'"),
        ("arm,reward\na,1\nb,0\n", "--delta 2", "delta"),
        ("arm,reward\na,1\nb,0\n", "--arm-column page", "lacks 'page'"),
        ("arm,reward\n" + "".join(f"v{n},1\n" for n in range(10_001)), "", "10,000 arms"),
        (TALLIES.replace("count", "qty"), "", "--trials-column qty"),
        (TOTALS + "a;All;1500;60\n", "", "line 5: the row 'All'"),
        ("os,arm,users,orders\nios,a,9,1\nios,b,9,1\nOverall,a,9,1\n", "", "line 4: the row"),
        (
            "user,arm,bought\n1,a,1\nNULL,b,0\nNULL,b,0\n",
            "",
            "line 3: the user is blank or missing",
        ),
        ("user,arm,bought\n1.23457E+17,a,1\n1.23457E+17,b,0\n", "", "--event-column none"),
        ('[{"arm": "a", "reward": 1}]', "", "seems to be JSON"),
        (NAMED_TALLIES, "--reward-column n", "`pfws analyze log.csv --reward-column outcome`"),
    ],
    ids=lambda value: value[:30],
)
def test_a_doubt_or_a_mistake_gets_one_line(analyze, text, flags, cause):
    assert cause in analyze(text, flags).error


def commands_in(text):
    return [shlex.split(part)[1:] for part in text.split("`") if part.startswith("pfws ")]


def test_a_question_comes_with_whole_commands_that_run(pfws):
    Path("my log.csv").write_text("arm,it's -b,-c\na,1,5\nb,2,7\n")
    commands = commands_in(pfws("analyze --json", "my log.csv").error)
    assert [pfws("", *command).json["outcome"] for command in commands] == ["it's -b", "-c"]


@pytest.mark.parametrize("metric", ["revenue", "wait_ms", "bought"])
def test_another_metric_has_no_say_in_which_decides(analyze, metric):
    log = "arm,wait_ms,revenue,bought\na,30,5,1\nb,40,0,0\n"
    view = analyze(log, f"--metric {metric} --json").json
    assert view["outcome"] == "bought"
    assert {one["name"] for one in view["metrics"]} == {metric, "revenue"} - {"bought"}


def test_a_duration_is_no_time_and_a_segment_can_be_one(analyze):
    log = "session_time,day,arm,bought\n3.5,1,a,1\n4,1,b,0\n9,2,a,0\n1,2,b,1\n"
    for flags in ("", "--by day"):
        view = analyze(log, f"{flags} --json").json
        assert [period["label"] for period in view["periods"]] == ["1", "2"]
        assert [metric["name"] for metric in view["metrics"]] == ["session_time"]


@pytest.mark.parametrize(
    ("titles", "spread"),
    [
        ("mean,std_dev", 2),
        ("mean,variance", 4),
        ("mean_error,std_error", 2),
        ("mean,se", 0.2),
        ("mean,std_err", 0.2),
        ("mean,Standard Error", 0.2),
    ],
)
def test_each_kind_of_spread_gives_the_t_test(analyze, titles, spread):
    log = f"arm,n,{titles}\ncontrol,100,5,{spread}\nnew,100,5.5,{spread}\n"
    assert analyze(log, "--json").json["lift"]["p_value"] == pytest.approx(0.0786, abs=1e-3)


@pytest.mark.parametrize(("flags", "a"), [("", (2, 4)), ("--missing drop", (1, 8))])
def test_those_who_did_not_buy_spent_nothing(analyze, flags, a):
    log = "arm,bought,revenue\na,1,8\na,0,\nb,1,6\n"
    (revenue,) = analyze(log, f"{flags} --json").json["metrics"]
    assert figures(revenue) == {"a": a, "b": (1, 6)}


def test_the_ids_of_more_orders_are_no_imbalance(analyze):
    rows = [("a", number < 20) for number in range(200)] + [("b", n < 80) for n in range(200)]
    log = "user,arm,bought,order_id\n" + "".join(
        f"u{number},{arm},{bought},{f'o{number}' * bought}\n"
        for number, (arm, bought) in enumerate(rows)
    )
    assert analyze(log, "--json").json["decision"]["action"] == ["b"]


def write_workbook(log, path):
    from xlsxwriter import Workbook

    with Workbook(path) as book:
        book.add_worksheet("Notes").write(0, 0, "May's test")
        log.write_excel(book, "Log", position="B3")


WRITERS = {
    "log.parquet": pl.DataFrame.write_parquet,
    "LOG.JSONL": pl.DataFrame.write_ndjson,
    "log.xlsx": write_workbook,
    "log.csv.gz": lambda log, path: path.write_bytes(gzip.compress(log.write_csv().encode())),
    "log.txt": lambda log, path: log.write_csv(path, separator=";", decimal_comma=True),
}
SMALL = pl.DataFrame(
    {"user": [1, 2, 3, 4], "variant": [*"abab"], "bought": [True, False, False, None]}
).with_columns(at=pl.datetime(2026, 3, pl.col("user")), age=pl.col("user") * 10.5)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_read_alike_by_analyze_and_import(online, name):
    WRITERS[name](SMALL, Path(name))
    assert figures(online(f"analyze {name} --json").json) == {"a": (2, 0.5), "b": (1, 0)}
    WRITERS[name](SMALL.head(3), Path(name))
    Path("arms.csv").write_text("name\na\nb\n")
    made = online("create arms.csv --json").json["id"]
    assert "3 new rewards" in online(f"import {made} {name}").text
    assert figures(online(f"status {made} --json").json) == {"a": (2, 0.5), "b": (1, 0)}


@pytest.mark.parametrize("name", ["log.parquet", "log.jsonl", "log.xlsx", "log.csv.gz"])
@pytest.mark.parametrize("content", ["", "arm,reward\na,1\nb,0\n"])
def test_a_file_that_is_not_what_its_name_says(pfws, name, content):
    Path(name).write_text(content)
    error = pfws(f"analyze {name}").error
    assert "cannot be read as" in error or "empty" in error


def test_json_lines_may_nest_and_lack_values_and_a_bad_one_is_named(pfws):
    lines = '{"model": "NaN", "eval": {"score": 2}}\n{"model": "b", "eval": {"score": NaN}}\n'
    lines += '{"model": "b", "eval": {"score": 0}, "tags": ["x"]}\n'
    Path("log.jsonl").write_text(lines)
    assert figures(pfws("analyze log.jsonl --json").json) == {"NaN": (1, 2), "b": (1, 0)}
    Path("log.jsonl").write_text(lines + '{"model": "b",}\n')
    assert "line 4: it cannot be read as JSON Lines" in pfws("analyze log.jsonl").error


def test_a_sound_log_gets_the_fixed_sample_result_and_its_conditions(analyze):
    log = "version,players,retained\ncontrol,45489,8279\n[b]new,44700,8502\n"
    text, view = analyze(log).text, analyze(log, "--json").json
    assert (view["decision"]["action"], view["decision"]["guarantee"]) == (
        ["[b]new"],
        "conditional",
    )
    assert view["lift"]["p_value"] == pytest.approx(0.00155, abs=1e-5)
    assert view["holds_at_any_end"] is False
    for said in (view["conclusion"]["text"], *view["conclusion"]["conditions"], *view["notes"]):
        assert said in text
    assert "would not stand if the end had been chosen by looking" in text
    assert "'control' is taken as the baseline" in text
    assert analyze(log.replace("8502", "8802"), "--json").json["holds_at_any_end"] is True


def test_an_uneven_split_decides_only_if_it_was_planned(analyze):
    log = "variant,visitors,orders\ncontrol,50000,2500\nnew,40000,2500\n"
    view = analyze(log, "--json").json
    assert (view["decision"], codes(view)) == (None, ["uneven_split"])
    assert "--split control=" in view["conclusion"]["next_step"]
    assert analyze(log, "--split control=5,new=4 --json").json["decision"]["action"] == ["new"]
    assert codes(analyze(log, "--split control=90%,new=10% --json").json) == ["uneven_split"]


def test_a_loser_shows_how_far_it_lost_and_a_tie_follows_the_flags(analyze):
    log = "variant,visitors,orders\ncontrol,20000,1200\nnew,20000,{}"
    view = analyze(log.format(900), "--json").json
    assert view["conclusion"]["next_step"] == "Keep 'control'."
    lift = view["arms"][1]["lift"]
    assert (lift["value"], lift["relative"]) == pytest.approx((-0.015, -0.25))
    assert (lift["lower"], lift["upper"]) == pytest.approx((-0.01937, -0.01063), abs=1e-5)
    assert analyze(log.format(900), "--goal minimize --json").json["decision"]["action"] == ["new"]
    assert (
        "more than 0.004656, or 8.07%, over 'control' is ruled out"
        in analyze(log.format(1200)).text
    )
    for ties, kind in (("baseline", "keep_baseline"), ("change", "no_worse")):
        flags = f"--relative-epsilon 0.2 --ties {ties} --json"
        assert analyze(log.format(1200), flags).json["conclusion"]["kind"] == kind


@pytest.mark.parametrize(
    "form",
    ["2026-05-0{}T10:00:00Z", "2026-05-01 1{}:30", "1767{}00000000", "{}.5.", "5/{}/26 9:05 PM"],
)
def test_a_gradual_start_makes_no_winner_of_each_days_loser(analyze, form):
    first, second = form.format(1), form.format(2)
    log = (
        f"date,arm,n,clicks\n{first},a,9000,270\n{first},b,1000,20\n"
        f"{second},a,1000,120\n{second},b,9000,900\n"
    )
    view = analyze(log, "--baseline a --json").json
    assert view["arms"][1]["lift"]["value"] == pytest.approx(-0.015)
    assert view["decision"]["action"] == ["a"]


def test_the_best_two_must_each_beat_the_rest(analyze):
    log = "arm,n,clicks\na,9000,3000\nb,9000,2000\nc,9000,{}\n"
    assert analyze(log.format(1000), "--m 2 --json").json["decision"]["action"] == ["a", "b"]
    assert analyze(log.format(1950), "--m 2 --json").json["decision"] is None
    assert analyze(log.format(1950), "--m 2 --epsilon 0.05 --json").json["status"] == "decided"


def test_arms_with_slots_are_taken_as_slots(analyze):
    Path("arms.csv").write_text("name,slot\na,x\nb,x\nc,y\nd,y\n")
    log = "arm,reward\n" + "a,1\nb,0\nc,0\nd,1\n" * 100
    assert analyze(log, "--definition arms.csv --json").json["decision"]["action"] == ["a", "d"]


def test_a_sorted_log_is_judged_whole(analyze):
    log = "arm,reward\n" + "a,1\nb,0\n" * 20_000 + "a,0\nb,1\n" * 20_000
    assert analyze(log, "--json").json["decision"] is None


def test_an_action_is_one_arm_in_any_order(analyze):
    log = 'event_id|action|reward\n1|["b", "a"]|1\n2|["a","b"]|0\n3|["a", "c"]|1\n'
    assert figures(analyze(log, "--json").json) == {'["a", "b"]': (2, 0.5), '["a", "c"]': (1, 1)}


def test_it_says_that_a_blank_is_no_zero(analyze):
    assert "not a 0" in analyze("a,b\n1,0\n1,\n").text
    assert "not a 0" not in analyze("a,b\n1,0\n1,1\n").text


def test_a_structure_from_a_file_and_a_log_from_a_pipe(pfws, monkeypatch):
    Path("edges.csv").write_text("Source,Target\np,q\nq,r\np,r\n")
    log = b"p-q,q-r,p-r\n" + b"3,1,2\n" * 200
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(log)))
    flags = "--definition edges.csv --structure spanning_tree --sigma 1 --goal minimize --id net"
    view = pfws(f"analyze - {flags} --json").json
    assert (view["id"], sorted(view["decision"]["action"])) == ("net", ["p-r", "q-r"])


def test_it_has_the_fields_and_the_counts_of_an_import(online, analyze):
    analysed = analyze(TOTALS, "--json").json
    Path("arms.csv").write_text("name\na\nb\n")
    made = online("create arms.csv --set seasonal=false --json").json
    assert "--trials-column" in online(f"import {made['id']} log.csv").error
    assert "2,300 new rewards" in online(f"import {made['id']} log.csv --trials-column views").text
    imported = online(f"status {made['id']} --json").json
    assert analysed.keys() >= imported.keys()
    assert figures(analysed) == figures(imported)
    online(f"export {made['id']} export.csv")
    assert figures(online("analyze export.csv --json").json) == figures(imported)


def test_an_export_is_judged_by_its_recorded_chances(analyze):
    """`new` is worse at both times, and was mostly shown at the better one."""
    rows = [
        (arm, chance, int(number < ones))
        for arm, chance, count, ones in [
            ("control", 0.9, 9000, 1800),
            ("new", 0.1, 1000, 100),
            ("control", 0.1, 1000, 600),
            ("new", 0.9, 9000, 4500),
        ]
        for number in range(count)
    ]
    at = "2026-01-01T00:00:00Z"
    log = assignments.HEADER + "".join(
        f'a{number:027x},,"[""{arm}""]",,[{chance}],false,during,counted,{at},,,,"{{""{arm}"":{reward}}}"\n'
        for number, (arm, chance, reward) in enumerate(rows)
    )
    view = analyze(log, "--json").json
    assert (view["method"], view["decision"]["action"]) == ("sequential", ["control"])
    assert view["arms"][1]["lift"]["value"] == pytest.approx(-0.1)


@pytest.mark.parametrize("flag", ["", "--assignments"])
def test_a_live_experiments_exports_are_judged_sequentially(online, http, flag):
    experiment = Experiment.create(http, arms=["control", "new"], structure=ONE, reward=CLICKS)
    live = experiment.play({"control": 0.1, "new": 0.8}, lambda rng, mean: rng.random() < mean)
    online(f"export {experiment.id} log.csv {flag}")
    view = online("analyze log.csv --json").json
    assert (view["method"], view["decision"]["action"]) == ("sequential", ["new"])
    assert [arm["count"] for arm in view["arms"]] == [arm["count"] for arm in live["arms"]]
    assert any("no chances" in one for one in view["conclusion"]["conditions"]) == (not flag)


def test_an_exports_visitor_counts_once_with_several_arms(analyze):
    log = "event_id,arm,reward,at\n" + "".join(
        f"a{number:027x},{arm},1,2026-01-01T00:00:00Z\n" for number in range(3) for arm in "ab"
    )
    assert "after 3 visitors" in analyze(log).text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("k,arm,mood\n1,a,sad\n2,a,calm\n3,b,calm\n4,b,glad\n", "no column for the rewards"),
        ("rownames,arm,mood\n7,a,sad\n2,b,calm\n", "in words needs numbers"),
        ("arm,clinic,stratum,mood\na,1,1,sad\nb,2,1,calm\n", "no column for the rewards"),
        ("arm,height,outcome\na,170,worse\nb,181,better\n", "'height', 'outcome'; name one"),
    ],
)
def test_no_other_column_stands_in_for_an_outcome_in_words(analyze, text, cause):
    assert cause in analyze(text).error


@pytest.mark.parametrize(
    ("yes", "no"), [("relapse", "no event"), ("Rash", "no rash"), ("1_yes", "0_no"), ("1", "0")]
)
def test_an_outcome_that_may_be_a_harm_needs_a_goal(analyze, yes, no):
    log = "arm,outcome\n" + f"placebo,{yes}\ndrug,{no}\n" * 30 + f"placebo,{no}\ndrug,{yes}\n" * 10
    assert "--goal minimize" in analyze(log).error
    view = analyze(log, "--goal minimize --json").json
    assert figures(view) == {"placebo": (40, 0.75), "drug": (40, 0.25)}
    assert view["decision"]["action"] == ["drug"]


@pytest.mark.parametrize(
    ("rows", "goal"),
    [
        ("arm,outcome\na,purchase\nb,no action\n", "maximize"),
        ("arm,outcome\na,crash\nb,no crash\n", "minimize"),
        ("arm,churn\na,retained\nb,not retained\n", "maximize"),
        ("arm,cured\nplacebo,0\ndrug,1\n", "maximize"),
    ],
)
def test_a_plain_gain_or_harm_needs_no_goal(analyze, rows, goal):
    assert analyze(rows, "--json").json["definition"]["goal"] == goal


def test_an_unknown_word_needs_a_goal_without_a_placebo_too(analyze):
    assert "better for 'rash'" in analyze("arm,outcome\na,rash\nb,no rash\n").error


def test_a_rate_is_of_the_counts_only_if_it_fits_them(analyze):
    log = "arm,impressions,click_rate\na,300,{}\nb,700,14.29\n"
    fitting = analyze(log.format(33.33), "--json").json
    assert figures(fitting)["a"] == pytest.approx((300, 0.3333))
    assert "a rate of something else" in analyze(log.format(33.17)).error
    named = analyze(log.format(33.17), "--trials-column impressions --json").json
    assert figures(named)["a"] == pytest.approx((300, 0.3317))


def test_each_column_that_a_question_names_has_its_command(analyze):
    error = analyze("arm,p,q,r,s,t\na,1,2,3,4,5\nb,6,7,8,9,10\n").error
    assert [command[-1] for command in commands_in(error)] == [*"pqrst"]


def test_unlike_numbers_beside_labels_are_not_offered_as_arms(analyze):
    error = analyze("letter,town,years,called\nlong,x,12,1\nshort,y,30,0\n").error
    assert "'letter', 'town'; name one with --arm-column" in error


def test_a_wide_limit_has_no_exponent_and_several_arms_explain_their_p(analyze):
    view = analyze("arm,bought\ncontrol,1\ncontrol,0\nb,1\nb,1\n", "--json").json
    assert "e+" not in view["conclusion"]["text"]
    notes = analyze("arm,bought\na,1\nb,0\nc,1\n", "--json").json["notes"]
    assert any("allow for the number of arms" in note for note in notes)


def test_bytes_in_parquet_are_text_or_ids(pfws):
    ids = [b"\xff\x01", b"\xff\x01", b"\xff\x02", b"\xff\x03"]
    log = pl.DataFrame({"user_id": ids, "arm": [b"a", b"a", b"a", b"b"], "bought": [1, 1, 0, 1]})
    log.write_parquet("log.parquet")
    assert figures(pfws("analyze log.parquet --json").json) == {"a": (2, 0.5), "b": (1, 1)}


def test_empty_json_lines_are_called_empty(pfws):
    Path("log.jsonl").write_text("\n")
    assert "the file is empty" in pfws("analyze log.jsonl").error


def test_row_numbers_are_no_arm(analyze):
    view = analyze("row,yield,seed\n1,5,x\n2,7,x\n3,9,y\n", "--json").json
    assert figures(view) == {"x": (2, 6), "y": (1, 9)}


@pytest.mark.parametrize("title", ["outcome", "churn"])
def test_of_a_gain_and_a_harm_the_gain_counts(analyze, title):
    view = analyze(f"arm,{title}\na,churned\na,Retained\nb,churned\n", "--json").json
    assert figures(view) == {"a": (2, 0.5), "b": (1, 0)}
    assert view["definition"]["goal"] == "maximize"


def test_an_arm_whose_values_count_up_is_kept(analyze):
    view = analyze("a,b,c\n1,2,5\n2,4,5\n3,2,7\n4,4,7\n", "--json").json
    assert figures(view) == {"a": (4, 2.5), "b": (4, 3), "c": (4, 6)}
