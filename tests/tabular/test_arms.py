import pytest

from service.errors import Invalid
from service.tabular.arms import Guesses, parse_arms, parse_guesses

PLAIN = "name,slot,sigma,mean,sd\ncafé,top,0.5,1.25,2\nsport,top,1.5,-0.5,\n"
SAVED = {
    "plain": PLAIN,
    "bom": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "semicolons": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "header case": PLAIN.replace("name,slot", " Name ,SLOT"),
    "blank rows": PLAIN.replace("\n", "\n\n,,,,\n"),
    "title": "Arms by name and slot,,,,\n\n" + PLAIN,
    "other columns": "n,mean,name,sigma,slot,sd\n7,1.25,café,.5,top,2\nx,-5e-1,sport,1.5,top\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_arms(text):
    assert parse_arms(text.encode()) == [
        {"name": "café", "slot": "top", "sigma": 0.5},
        {"name": "sport", "slot": "top", "sigma": 1.5},
    ]
    assert parse_guesses(text.encode()) == Guesses({"café": 1.25, "sport": -0.5}, {"café": 2})


def test_payloads_are_json_and_names_are_text():
    data = b'name,source,target,payload\n007,1,2,"{""url"":\n""/v""}"\n\'=1+1,2,3,0\nc,3,4,\n'
    assert parse_arms(data) == [
        {"name": "007", "source": "1", "target": "2", "payload": {"url": "/v"}},
        {"name": "=1+1", "source": "2", "target": "3", "payload": 0},
        {"name": "c", "source": "3", "target": "4"},
    ]


def test_a_bad_guess_does_not_spoil_the_arms():
    assert parse_arms(b"name,mean\na,unknown\n") == [{"name": "a"}]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"name\n", "no arms"),
        (b"name of arm,mean\na,1\n", "lacks 'name': it has 'name of arm', 'mean'"),
        (b"name,slot\n,top\n", "line 2: the name is blank"),
        (b"name\na\nb\na\n", "line 4: the name 'a' is also on line 2"),
        (b"name,payload\na,/v\n", "line 2: the payload '/v' is not JSON"),
        (b"name,sigma\na,5%\n", "line 2: the sigma '5%' is not a plain number"),
        (b"name,sigma\na,0,5\n", "line 2: 3 values"),
        (b'name\na\nb\n"c\nd\n', "line 4: .* unclosed quote"),
        ("name\ncafé\n".encode("latin-1"), "line 2: .*not UTF-8"),
    ],
)
def test_a_bad_file_names_its_cause(data, cause):
    with pytest.raises(Invalid, match=cause):
        parse_arms(data)


def test_an_ambiguous_mark_needs_the_option():
    data = b"name;mean\na;1.250\n"
    with pytest.raises(Invalid, match="decimals or thousands"):
        parse_guesses(data)
    assert parse_guesses(data, "point").means == {"a": 1.25}
