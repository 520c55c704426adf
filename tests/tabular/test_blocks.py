"""However a long log is cut into blocks and batches, it reads as a plain loop would read it."""

import csv
import io
import random
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from service.errors import Invalid
from service.experiments.model.names import whole_number
from service.tabular import rows, table
from service.tabular.guessing import guess
from service.tabular.layout import Layout
from service.tabular.names import ArmNames, event_keys
from service.tabular.summary import summarise

RULES = {"first": lambda values: values[0], "sum": sum, "max": max}


@pytest.fixture(params=[16, 200], autouse=True)
def small_blocks(request, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_SIZE", request.param)
    monkeypatch.setattr(rows, "BATCH_ROWS", 7)


def summary_of(text, **fields):
    layout = Layout(**fields)
    log, _ = guess(table.Table(io.BytesIO(text.encode())), layout, ArmNames(None))
    return summarise(log, layout.repeats, clip=None)


def written(lines, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(lines)
    return text.getvalue()


def assert_counts(summary, groups, rule):
    moments = summary.moments_of(("a", "b"))
    for number, arm in enumerate("ab"):
        values = [RULES[rule](group) for (_, own), group in groups.items() if own == arm]
        assert moments.count[number] == len(values)
        assert moments.mean[number] == pytest.approx(np.mean(values))
        assert moments.variance[number] == pytest.approx(np.var(values))
    assert summary.rounds == len({visitor for visitor, _ in groups})


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_reward_a_row(rule, end):
    draw, groups = random.Random(0), defaultdict(list)
    header = ["visitor", "variant", "score", "note"]
    lines = [header]
    for _ in range(600):
        visitor, arm, score = draw.randrange(150), draw.choice("ab"), draw.randrange(-9, 99) / 4
        groups[visitor, arm].append(score)
        spelled = draw.choice(["{}", "{:04}", "{}.0", " {} "]).format(visitor)
        lines.append([spelled, arm, score, draw.choice([*"xxxxxx", f'"{end}1,a,9,x{end}' * 9])])
        lines += draw.choices([[], [[]], [["", "", "", ""]], [header]], [30, 1, 1, 1])[0]
    assert_counts(summary_of(written(lines, lineterminator=end), repeats=rule), groups, rule)


@pytest.mark.parametrize("rule", RULES)
def test_a_column_for_each_arm(rule):
    draw, groups, lines = random.Random(0), defaultdict(list), [["user", "a", "b"]]
    for _ in range(400):
        lines.append([draw.randrange(200), *draw.choices(["", 0, 1.5, 4], k=2)])
        for arm, reward in zip("ab", lines[-1][1:], strict=True):
            if reward != "":
                groups[lines[-1][0], arm].append(reward)
    assert_counts(summary_of(written(lines), repeats=rule), groups, rule)


def test_the_first_is_the_earliest_if_there_are_times():
    draw, groups = random.Random(0), defaultdict(list)
    log = [
        (draw.randrange(50), draw.choice("ab"), draw.random(), 1_767_225_600 + second)
        for second in range(300)
    ]
    for visitor, arm, reward, _ in log:
        groups[visitor, arm].append(reward)
    draw.shuffle(log)
    text = written([("visitor", "arm", "reward", "at"), *log])
    assert_counts(summary_of(text, repeats="first"), groups, "first")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("v7,a,1", "event 'v7' has another reward for arm 'a' on line 9"),
        ("w,a,x", "the reward 'x'"),
        ("w,a,1,1\nx,a", "4 values"),
        ('w,a,"1"1', "the reward .* quote"),
        ("w,\0,1", "it has a NUL"),
    ],
)
def test_an_error_far_down_has_its_line(end, row, cause):
    lines = ["visitor,arm,reward", *(f"v{n},a,0" for n in range(900)), row, "z,b,1"]
    with pytest.raises(Invalid, match=f"line 902: {cause}"):
        summary_of(end.join(lines))


@settings(deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("001.,x", min_size=1, max_size=5), min_size=1))
def test_ids_match_as_they_do_in_the_service(ids):
    expected = [hash(whole_number(one) or one) for one in ids]
    assert event_keys(ids, "\0".join(ids)).tolist() == expected
