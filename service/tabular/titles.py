"""What people call the columns of a log."""

import re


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
    " count total"
)
BASELINE = _words("control ctrl baseline original")
CALENDAR = _words("at date datetime timestamp ts hour day weekday week month year")
LESS_IS_BETTER = _words(
    "latency delay duration time ms seconds cost loss error errors failed failure failures bounce"
    " bounced churn churned refund refunds refunded cancelled canceled unsubscribed crash crashed"
    " crashes"
)
_PERSON = re.compile(
    r"(user|visitor|player|customer|client|member|account|person|participant|subject|patient|unit"
    r"|cookie|email|device(?=.*id)|anonymous(?=.*id)|distinct(?=.*id)|u(?=id))(pseudo)?(id|key|uuid)?"
)
_OTHER_ID = _words("id uuid guid session")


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
