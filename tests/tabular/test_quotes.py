"""A value with broken quotes is refused, and never guessed at."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import Invalid
from service.tabular.header import first_with
from service.tabular.table import SEPARATORS, Table


def read(text):
    table = Table(text.encode())
    header = first_with(table.candidates(SEPARATORS), ["arm", "reward"])
    used = {header.place(title): title for title in ("arm", "reward")}
    block = table.whole(header, used, 100)
    return {title: block.columns[place] for place, title in used.items()}


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("cell", ['"1"5', '"15', '""15', '"1""5', '"1"5"'])
@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_a_broken_value_is_named(separator, cell, end):
    text = f'note,arm,reward\n"x,y",a,1\n"x,y", a,{cell}{end}'.replace(",", separator)
    with pytest.raises(Invalid, match=r"line 3: the reward .* quote"):
        read(text)


def test_a_broken_name_is_refused():
    with pytest.raises(Invalid, match="line 2: the arm"):
        read('arm,reward\n"Best" seller,1\n')


def test_harmless_quotes_are_accepted():
    text = 'note,arm,reward,more\n"Best" seller, "a" ,"15" \nx,5" screen,1,"open'
    assert read(text) == {"arm": ["a", '5" screen'], "reward": ["15", "1"]}


@settings(deadline=None, database=None)
@given(st.sampled_from(SEPARATORS), st.lists(st.text('a",; \t|\n'), min_size=3, max_size=3))
def test_whatever_a_writer_quotes_is_read_back(separator, cells):
    cells = [f"{cell}." for cell in cells]
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([["note", "arm", "reward"], cells])
    assert read(file.getvalue()) == {"arm": [cells[1].strip()], "reward": [cells[2].strip()]}
