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
