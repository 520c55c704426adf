"""From a file's frame to a `Log`. A clean file is read once."""

import re
from dataclasses import replace
from unicodedata import normalize

import polars as pl

from service.analysis import coding, events, exports, summaries, units
from service.analysis.log import ARM, DAY, HOUR, ROW, UNIT, WEIGHT, Attribute, Log, Metric
from service.analysis.request import Request, Reward
from service.analysis.roles import Roles, roles_of
from service.analysis.shapes import Shaped
from service.errors import Invalid
from service.experiments.model.names import plain_spelling
from service.limits import MAX_LOG_ARMS
from service.tabular import actions, titles
from service.tabular.columns import Column
from service.tabular.finding import Columns
from service.tabular.frames import Frame
from service.tabular.header import Doubt, bad_file, flag, listed
from service.tabular.layout import NO_COLUMN
from service.tabular.names import ArmNames
from service.tabular.numbers import MISSING, DecimalMark
from service.tabular.table import Block
from service.wording import counted

MANY_BLANKS = 0.2  # of a column with no zeros, which may then stand for zeros
CHOICES_SHOWN = 3
_ROUNDED_ID = re.compile(r"\d[.,]\d{1,5}E\+\d\d")


def load(shape: Shaped, request: Request, arms: ArmNames, reward: Reward) -> Log:
    frame, layout = shape.frame, shape.layout
    roles = roles_of(Columns(frame.header, _with_rare_outcomes(frame), layout, arms), request)
    if not arms.known and roles.arm.has_actions:
        arms = actions.ActionNames(None)
    rows = frame.collect(*_read_columns(frame, roles, layout.decimal))
    _refuse_mixed_kinds(rows, roles)
    codes, names = _arms(frame, roles.arm, rows[ARM], arms)
    numbers = [
        frame.numbers(column, rows[str(column.place)], layout.decimal, _is_whole(column, roles))
        for column in _numeric(roles)
    ]
    metrics = [Metric(column.title, str(column.place)) for column in roles.metrics]
    log = Log(rows.with_columns(codes, *numbers).with_row_index(ROW), names, metrics)
    log.is_adaptive = exports.is_adaptive(frame)
    log.notes += filter(None, [shape.note, roles.description])
    if roles.metrics and not roles.event and (occurrence := roles.metrics[0].occurrence):
        log.occurrence = occurrence
        log.notes.append(f"In {metrics[0].name!r}, {occurrence!r} counts as 1.")
    _add_attributes(log, roles)
    if roles.unit and frame.is_text(roles.unit.place):
        _blank_missing_ids(log, roles.unit, frame)
    if not arms.known:
        _blank_missing_arms(log)
    if roles.event:  # later events often lack the arm
        log.rows = log.rows.with_columns(pl.col(ARM).fill_null(pl.col(ARM).min().over(UNIT)))
    _drop_rows_without_arms(log)
    if roles.unit and log.rows[UNIT].has_nulls():
        if not roles.count:
            line = frame.line_of(log.rows.filter(pl.col(UNIT).is_null())[ROW][0])
            raise _without_ids(f"line {line}: the {roles.unit.title} is blank or missing")
        log.rows = log.rows.drop(UNIT)
    if roles.chance:
        log.rows = log.rows.with_columns((1 / pl.col(str(roles.chance.place))).alias(WEIGHT))
    if roles.event:
        events.per_unit(log, roles, request)
    if roles.count:
        summaries.read(log, roles, frame, layout.repeats, reward)
    else:
        _settle_blanks(log, request)
        units.merge_repeats(log, roles, frame, layout.repeats)
        _keep_in_range(log, frame, reward)
        log.metrics = [replace(one, is_binary=_is_binary(log.rows[one.key])) for one in log.metrics]
    units.find_clusters(log, roles, request, frame)
    return log


def _with_rare_outcomes(frame: Frame) -> Block:
    """The first rows, with later values for an outcome that is blank in all of them."""
    sample, columns = frame.sample, list(frame.sample.columns)
    for place, title in enumerate(frame.header.titles):
        if (
            titles.outcome_rank(title) is not None
            and not Column(place, title, columns[place]).values
        ):
            text, size = frame.text(place), len(sample.lines)
            later = frame.only(~text.str.to_lowercase().is_in(MISSING))
            given = later.collect(text, most=size - 1)  # it must still be seen to have blanks
            columns[place] = [*given.to_series(), *[""] * (size - len(given))]
    return Block(sample.lines, columns)


def _numeric(roles: Roles) -> list[Column]:
    """Those whose every cell must be a number. A stray word in another column does no harm."""
    covariates = [column for column in roles.covariates if _is_amount(column, roles)]
    own = [*roles.metrics, *roles.spreads.values(), roles.count, roles.chance, *covariates]
    return list(dict.fromkeys(filter(None, own)))


def _is_amount(column: Column, roles: Roles) -> bool:
    return (
        column.is_measure
        and column not in roles.segments
        and not titles.may_hold_clusters(column.title)
    )


def _is_whole(column: Column, roles: Roles) -> bool:
    if roles.count is None or column is roles.count:
        return column is roles.count
    return not roles.spreads and titles.counts_successes(column.title)


def _read_columns(frame: Frame, roles: Roles, decimal: DecimalMark | None) -> list[pl.Expr]:
    read = {ARM: coding.categories(roles.arm)}
    for column in (*roles.covariates, *roles.segments, *roles.kinds, *filter(None, [roles.event])):
        read[str(column.place)] = coding.categories(column)
    for column in roles.others:
        if titles.may_hold_clusters(column.title):
            read[str(column.place)] = coding.ids(frame, column)
        elif column.has_moments and not column.has_numbers:
            read[str(column.place)] = coding.dates(column)
        elif column.has_numbers and len(column.values) > 2:
            read[str(column.place)] = coding.rough_numbers(frame, column)
        else:
            read[str(column.place)] = coding.categories(column)
    read |= {str(column.place): frame.quick_numbers(column, decimal) for column in _numeric(roles)}
    if roles.unit:
        read[UNIT] = coding.ids(frame, roles.unit)
    if roles.cluster:
        read[units.NAMED_CLUSTER] = coding.ids(frame, roles.cluster)
    if roles.time:
        read[HOUR] = coding.hours(frame, roles.time)
    return [cells.alias(key) for key, cells in read.items()]


def _refuse_mixed_kinds(rows: pl.DataFrame, roles: Roles) -> None:
    found = {one.title: coding.coded(rows[str(one.place)])[1] for one in roles.kinds}
    mixed = [one for one in roles.kinds if len({*found[one.title]} - {coding.BLANK}) > 1]
    if not mixed:
        return
    firsts = rows.select(str(one.place) for one in mixed).drop_nulls().unique(maintain_order=True)
    raise Doubt(
        "its rows answer different questions, since "
        + ", and ".join(f"{one.title!r} has {listed(found[one.title])}" for one in mixed)
        + "; choose among them with --where",
        *(
            [
                word
                for column, value in zip(mixed, values, strict=True)
                for word in flag("where", f"{column.title}={value.strip()}")
            ]
            for values in firsts.head(CHOICES_SHOWN).iter_rows()
        ),
    )


def _arms(
    frame: Frame, column: Column, cells: pl.Series, arms: ArmNames
) -> tuple[pl.Series, list[str]]:
    def name_of(cell: str) -> str | None:
        if not cell.strip():
            return None
        try:
            return arms.name(cell, line=0)
        except Invalid:  # only now is its line worth finding
            return arms.name(cell, frame.line_of((cells == cell).arg_true()[0]))

    codes, names = coding.coded(cells, name_of)
    if len(names) > MAX_LOG_ARMS:
        raise bad_file(f"a log may have {MAX_LOG_ARMS:,} arms; check --arm-column")
    if arms.known:
        return pl.Series(ARM, map(arms.known.index, names), pl.UInt32).gather(codes), arms.known
    codes, names = _by_commonest_spelling(codes, names)
    if len(names) < 2:
        found = f"only the arm {listed(names)}" if names else "no arm"
        raise bad_file(f"{column.title!r} has {found}, so there is nothing to compare")
    return codes, names


def _by_commonest_spelling(codes: pl.Series, names: list[str]) -> tuple[pl.Series, list[str]]:
    """`Control` and `control.` are one arm, and so are 1 and 1.0."""
    plain = [" ".join(normalize("NFKC", name).casefold().split()).rstrip(".") for name in names]
    plain = list(map(plain_spelling, plain))
    if len(set(plain)) == len(names):
        return codes, names
    commonest: dict[str, str] = {}
    for code, _ in sorted(
        codes.drop_nulls().value_counts().rows(), key=lambda one: (-one[1], one[0])
    ):
        commonest.setdefault(plain[code], names[code])
    kept = sorted(commonest.values(), key=coding.natural_order)
    places = pl.Series(ARM, [kept.index(commonest[key]) for key in plain], pl.UInt32)
    return places.gather(codes), kept


def _add_attributes(log: Log, roles: Roles) -> None:
    found: dict[Column, Attribute] = {}
    for column in dict.fromkeys([*roles.covariates, *roles.segments, *roles.others]):
        key, labels = str(column.place), None
        if log.rows[key].dtype == pl.Categorical:
            codes, labels = coding.coded(log.rows[key])
            log.rows = log.rows.with_columns(codes)
        found[column] = Attribute(column.title, key, labels)
    log.covariates, log.segments, log.others = (
        [found[column] for column in own]
        for own in (roles.covariates, roles.segments, roles.others)
    )
    if roles.time:
        days, hours, labels = coding.periods(log.rows[HOUR])
        log.rows = log.rows.with_columns(days.alias(DAY), hours.alias(HOUR))
        log.days = Attribute(roles.time.title, DAY, labels)


def _blank_missing_ids(log: Log, unit: Column, frame: Frame) -> None:
    """All the rows with an id of `NULL` would pass for one visitor's."""
    if rounded := next(filter(_ROUNDED_ID.fullmatch, unit.values), None):
        raise _without_ids(f"a spreadsheet has rounded the {unit.title}, as in {rounded!r}")
    marks = {"NaN", *MISSING, *map(str.upper, MISSING), *map(str.title, MISSING)}
    keys = pl.DataFrame({str(unit.place): [*marks]}).select(coding.ids(frame, unit)).to_series()
    is_missing = log.rows[UNIT].is_in(keys.drop_nulls().to_list())
    if is_missing.sum() > 1:  # one could be somebody's name
        log.rows = log.rows.with_columns(pl.when(~is_missing).then(UNIT))


def _without_ids(fault: str) -> Doubt:
    return Doubt(
        f"{fault}; give each row its id, or take each row as another visitor",
        flag("event-column", NO_COLUMN),
    )


def _blank_missing_arms(log: Log) -> None:
    """`NA` and `NULL` are no arms, if there are others to compare. `none` is often the control."""
    marks = [arm for arm in log.arms if arm.lower() in MISSING - {"none"}]
    kept = [arm for arm in log.arms if arm not in marks]
    if marks and len(kept) > 1:
        places = {arm: place for place, arm in enumerate(kept)}
        codes = pl.Series(ARM, map(places.get, log.arms), pl.UInt32).gather(log.rows[ARM])
        log.rows, log.arms = log.rows.with_columns(codes), kept
        log.notes.append(f"An arm of {listed(marks)} is taken as missing.")


def _drop_rows_without_arms(log: Log) -> None:
    if lacking := log.rows[ARM].null_count():
        log.notes.append(f"Left out: {counted(lacking, 'row')} with no arm.")
        log.rows = log.rows.drop_nulls(ARM)


def _settle_blanks(log: Log, request: Request) -> None:
    """Many files leave the revenue blank where nothing was bought."""
    for metric in log.metrics:
        values = log.rows[metric.key]
        if not (blanks := values.null_count()):
            continue
        lack = f"{metric.name!r} is missing in {counted(blanks, 'row')}"
        may_be_zeros = blanks > MANY_BLANKS * len(values) and not (values == 0).any()
        if request.missing is None and may_be_zeros and metric is log.metrics[0]:
            raise Doubt(
                f"{lack}, and is never 0. Say whether a blank is a 0, or unknown",
                flag("missing", "zero"),
                flag("missing", "drop"),
            )
        if request.missing == "zero" or (not request.missing and _is_of_buyers(log, metric)):
            log.rows = log.rows.with_columns(values.fill_null(0))
            log.notes.append(f"{lack}, taken as 0.")
        else:
            log.notes.append(f"{lack}, left out of its figures. `--missing zero` takes them as 0.")


def _is_of_buyers(log: Log, metric: Metric) -> bool:
    """An amount that is blank just where the deciding outcome is 0."""
    is_unsold = log.rows[log.metrics[0].key].eq_missing(0)
    return titles.is_amount(metric.name) and (log.rows[metric.key].is_null() == is_unsold).all()


def _keep_in_range(log: Log, frame: Frame, reward: Reward) -> None:
    metric, is_click = log.metrics[0], reward.model == "bernoulli"
    values = log.rows[metric.key]
    low, high = (0.0, 1.0) if is_click else (reward.low, reward.high)
    if low is None and high is None:
        if reward.clip:
            raise bad_file("clip needs a range: give --low and --high, or --reward bernoulli")
        return
    clipped = values.clip(low, high)
    if reward.clip:
        changed = counted(int((clipped != values).sum()), "value")
        log.notes.append(
            f"{changed} of {metric.name!r} lay outside the range, and count as its end."
        )
        log.rows, values = log.rows.with_columns(clipped), clipped
    if (is_outside := values != (clipped.round() if is_click else clipped)).any():
        row = is_outside.arg_true()[0]
        fault = "neither 0 nor 1" if is_click else "out of range; --set reward.clip=true caps it"
        line = frame.line_of(log.rows[ROW][row])
        raise bad_file(f"the {metric.name} {values[row]:g} is {fault}", line)


def _is_binary(values: pl.Series) -> bool:
    return bool(((values == 0) | (values == 1)).all())
