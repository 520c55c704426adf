"""What people call the columns of a log."""

import re
from collections.abc import Sequence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARM = _words(
    "arm variant variation version group treatment treated bucket condition model system"
    " alternative recipe"
)
REWARD = _words(
    "reward outcome result score success successes converted conversion conversions convert click"
    " clicks clicked bought purchase purchases purchased signup signups returned retained revenue"
    " correct rating value y orders"
)
TRIALS = _words(
    "trials views pageviews impressions visitors visits users sessions exposures sent attempts n"
    " count total size samples observations obs recipients delivered participants traffic"
)
BASELINE = _words("control ctrl baseline original")
CALENDAR = _words("at date datetime timestamp ts hour day weekday week month year")
LESS_IS_BETTER = _words(
    "latency delay duration time ms seconds cost loss error errors failed failure failures bounce"
    " bounced churn churned refund refunds refunded cancelled canceled unsubscribed crash crashed"
    " crashes not non"
)
_PERSON = re.compile(
    r"(user|visitor|player|customer|client|member|account|person|participant|subject|patient|unit"
    r"|cookie|email|device(?=.*id)|anonymous(?=.*id)|distinct(?=.*id)|u(?=id))(pseudo)?"
    r"(id|key|uuid|hash|token|name|number|no)?"
)
_OTHER_ID = _words("id uuid guid session ip")
_NAMING = _words("id name key")
_OF_A_TEST = _words("test ab a b experiment exp split study assigned")
_OF_A_REWARD = _words("is has was did total num number of count n avg mean")
_CHALLENGER = _words("treatment treated variant variation test new challenger")
_TASK = _words("question task prompt problem item example query")
_KIND = re.compile(r"(experiment|metric)(id|name|key)?|test(id|name)|event(name|type)")
_LABEL = re.compile(r"[a-j]|[0-9]+")


def words(title: str) -> list[str]:
    """`userId`, `User ID` and `user_id` have the same."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).casefold())


def mentions(title: str, kind: frozenset[str]) -> bool:
    return not kind.isdisjoint(words(title))


def ends_with(title: str, kind: frozenset[str]) -> bool:
    return not kind.isdisjoint(words(title)[-1:])


def is_person(title: str) -> bool:
    return bool(_PERSON.fullmatch("".join(words(title))))


def is_id(title: str) -> bool:
    return is_person(title) or ends_with(title, _OTHER_ID)


def is_task_id(title: str) -> bool:
    """Every arm can be given the same task, which is seldom so of a visitor."""
    return is_id(title) and mentions(title, _TASK)


def may_hold_arms(title: str) -> bool:
    return not ARM.isdisjoint(_subject(title)[-1:])


def holds_arms(title: str) -> bool:
    """As `test_group` does. An `age_group` or an `app_version` only may."""
    return may_hold_arms(title) and {*_subject(title)} <= ARM | _OF_A_TEST


def holds_rewards(title: str) -> bool:
    """As `has_clicked` does. A `credit_score` or `past_orders` only may."""
    return mentions(title, REWARD) and {*words(title)} <= REWARD | _OF_A_REWARD


def holds_kinds(title: str) -> bool:
    """Rows that differ in it answer different questions."""
    return bool(_KIND.fullmatch("".join(words(title))))


def are_arms(titles: Sequence[str]) -> bool:
    """As `a` and `b` are, or `control` and `variant_2`. `exposed` and `paid` are not."""
    parts = [words(title) for title in titles]
    is_lettered = all(map(_is_lettered, parts))
    has_baseline = any(mentions(title, BASELINE) for title in titles)
    are_named = all(_is_lettered(one) or {*one} <= BASELINE | _CHALLENGER for one in parts)
    return is_lettered or (has_baseline and are_named)


def _is_lettered(parts: list[str]) -> bool:
    return bool(parts and _LABEL.fullmatch(parts[-1])) and {*parts[:-1]} <= ARM | _CHALLENGER


def _subject(title: str) -> list[str]:
    return [word for word in words(title) if word not in _NAMING]
