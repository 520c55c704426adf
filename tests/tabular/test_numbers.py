import pytest

from service.errors import Invalid
from service.tabular.cells import times
from service.tabular.numbers import Numbers


def read(cells, separator=",", **options):
    cells = cells.split("|")
    return Numbers("x", separator, **options).read(cells, range(2, len(cells) + 2))


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        ("1,234.5|2,500|3,100", ",", [1234.5, 2500, 3100]),
        ("1.234,5|2.500", ";", [1234.5, 2500]),
        ("1,234,567|2,500|3,100", ";", [1234567, 2500, 3100]),
        ("1,234|0.5", ",", [1234, 0.5]),
        ("1 234,5|1\u00a0000|1'000", "\t", [1234.5, 1000, 1000]),
        ("1,234|7", ";", [1.234, 7]),
        ("1.234|7", ",", [1.234, 7]),
        ("1,234|0,5", ",", [1.234, 0.5]),
        ("0,123|\u22121e2", ",", [0.123, -100]),
    ],
)
def test_marks_that_are_clear(cells, separator, values):
    assert read(cells, separator) == values


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("7|1,234", "line 3: .* decimals or thousands"),
        ("1.234|1,234", "decimals or thousands"),
        ("1.250|2.375|0,5", "line 2: .* decimals or thousands"),
        ("1.250|0,5", "line 2: .* decimals or thousands"),
        ("0.5|0.25|0,5", "line 4: .* decimal point"),
        *(
            (f"1|{cell}", "line 3: .* not a plain")
            for cell in ("1,23,4", "1_0", "inf", "１", "1 2")
        ),
    ],
)
def test_marks_that_are_not(cells, cause):
    with pytest.raises(Invalid, match=cause):
        read(cells)


def test_the_option_settles_a_doubt():
    assert read("1,234", decimal="point") == [1234]
    assert read("1,234", decimal="comma") == [1.234]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("mark", ",.")
def test_a_count_has_no_decimals(separator, mark):
    assert read(f"1{mark}000|800", separator, whole=True) == [1000, 800]
    assert read(f"1{mark}234", separator, whole=True) == [1234]
    assert read(f"50{mark}000|64{mark}000", separator, whole=True) == [50_000, 64_000]


@pytest.mark.parametrize(
    "cell",
    [
        "1767225600",
        "1767225600000",
        "1767225600.0",
        "1.7672256E+12",
        "20260101",
        "2026-01-01T01+01",
    ],
)
def test_one_time_in_many_forms(cell):
    assert times([cell], [2]) == [1_767_225_600]
    for other in ("1767225600", "2026-01-01", "2026-01-01T00:00Z"):
        assert times([other, cell], [2, 3]) == [1_767_225_600] * 2


@pytest.mark.parametrize("cell", ["46023", "20260101120000", "1767225600000000", "-1767225600"])
def test_other_numbers_are_no_times(cell):
    with pytest.raises(Invalid, match="line 2: the time"):
        times([cell], [2])
