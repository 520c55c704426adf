import pytest

from service import limits
from service.errors import Invalid, TooLarge
from service.tabular.layout import Layout
from service.tabular.observations import parse

PLAIN = "event_id,arm,reward\n1,a,0.5\n1,b,-2\n2,a,1.25\n"
SAVED = {
    "plain": PLAIN,
    "bom and crlf": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "semicolons": PLAIN.replace(",", ";").replace(".", ","),
    "spaces": PLAIN.replace(",", " "),
    "header case": PLAIN.replace("event_id,arm", "Event ID,ARM"),
    "title and blank rows": '"May" results\n' + PLAIN.replace("\n", "\n,,\n"),
    "pasted together": PLAIN + PLAIN,
    "notes": 'event_id;arm;reward;note\n1;a;0,5;"two\nlines"\n1;b;-2;5" screen\n2;a;1,25\n',
}


def read(text, **layout):
    reports, _ = parse(text.encode(), Layout(**layout), ["a", "b"])
    return {report.round_id: report.rewards for report in reports}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_rounds(text):
    assert read(text) == {"1": {"a": 0.5, "b": -2}, "2": {"a": 1.25}}


def test_columns_and_separator_can_be_named():
    layout = {"event_column": "job", "arm_column": "system", "reward_column": "score"}
    assert read("system:score:job\na:3:x\n", separator=":", **layout) == {"x": {"a": 3}}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,a,", "line 2: the reward is blank"),
        ("1,a,nan", "line 2: the reward 'nan'"),
        pytest.param("1,a," + "1" * 100_000 + "x", "line 2: the reward", id="long"),
        ("1,a,1\n1,a,2", "line 3: .* on line 2"),
        ("1,a,1,31/01/2027", "line 2: the time"),
        ('1,a,1,,"no end\n2,a,1\n3,a,1', "line 2: .* unclosed quote"),
        ('1,a,1,,"no end\n2,a,1,,"fine"\n3,a,1', "line 2: .* unclosed quote"),
    ],
)
def test_a_bad_row_is_named(rows, cause):
    with pytest.raises(Invalid, match=cause):
        read(f"event_id,arm,reward,at,note\n{rows}\n")


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMPORT_ROWS", 2)
    with pytest.raises(TooLarge, match="2 rows"):
        read(PLAIN)


def test_a_name_matches_however_its_accents_are_stored():
    joined, split = "caf\u00e9", "cafe\u0301"
    data = f"event_id,arm,reward\n1,{split},1\n".encode()
    for arms in ([joined], [joined, split]):
        (report,), _ = parse(data, Layout(), arms)
        assert report.rewards == {arms[-1]: 1}


@pytest.mark.parametrize(
    ("text", "layout", "last_id"),
    [
        ("arm,reward\na,1\nb,0\n", {}, "96e1b43f7ac43718c82052a6-2"),
        (
            "Note,arm,reward,at,Day\n x ,a,1.5,2026-01-01,é\n,b,-2,,2\n",
            {},
            "ccd91b98af0be7c0eb356c2a-2",
        ),
        ("a;b;topic\n1;;law\n;;x\n0,5;1;art\n", {}, "a272430252bd5ffc1c065b29-2"),
        (
            "day,arm,reward,n\n1,a,3,10\n1,b,0,0\n2,b,4,8\n",
            {"trials_column": "n"},
            "bddbd3b6a16bc24c31bd483b-2",
        ),
        ("arm,reward\na,yes\nb,FALSE\n", {"first_line": 9}, "9fe9a41ec5699a5abe32b55c-2"),
        (
            "page,bought,z,y\na,1,q,r\n",
            {"arm_column": "page", "reward_column": "bought"},
            "e1ad3bbaac21e28a102d4fa3-1",
        ),
    ],
)
def test_rows_without_ids_keep_the_ids_that_are_stored_for_them(text, layout, last_id):
    assert list(read(text, **layout))[-1] == last_id


def test_an_import_finds_columns_as_an_analysis_does_but_asks_among_outcomes():
    assert read("user,variant,age,bought\nu,a,30,1\n") == {"u": {"a": 1}}
    with pytest.raises(Invalid, match="'bought', 'revenue'; name one with --reward-column"):
        read("user,variant,bought,revenue\nu,a,1,9.5\n")
