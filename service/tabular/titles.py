"""What people call the columns of a log, and its arms."""

import re
from collections.abc import Sequence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARM = _words(
    "arm variant variation version group grp treatment treated treat trt bucket condition model"
    " system alternative recipe assignment"
)
# A log's deciding outcome is the one that comes first here, so that its results have no say.
OUTCOMES = tuple(
    map(
        _words,
        (
            "reward outcome primary y",
            "converted conversion conversions convert converts conv cvr bought buy purchase"
            " purchases purchased orders order ordered paid payments transactions booked bookings"
            " success successes correct pass passed",
            "signup signups subscribed subscriptions registered enrolled enrollments installs"
            " installed activated completed donated voted responded",
            "revenue sales spend spent profit gmv",
            "retention retained returned churn churned",
            "click clicks clicked ctr",
            "score result response accuracy rating value amount",
            "cart checkout opened opens engagement engaged bounce bounced latency error errors"
            " refund refunds refunded cancelled canceled unsubscribed crash crashed crashes",
            "viewed pageviews views visit visits visited sessions searches likes shares duration"
            " dwell watched played rounds gamerounds minutes seconds quantity items",
        ),
    )
)
_AMOUNTS, _CLICKS, _USAGE = 3, 5, 8  # ranks
# Alone these name an outcome, but a `credit_score` or a `sort_order` is none.
_VAGUE = _words("primary y score result response rating value amount order pass paid registered")
_OF_AN_OUTCOME = _words(
    "is has was did made total num number of count n avg mean per user rate usd eur gbp day days d"
    " at final test order not non cnt users"
)
_EARLIER = _words(
    "pre prior past previous prev before last history historic historical lifetime baseline initial"
    " existing pretest ever lag predicted expected propensity"
)
_ATTRIBUTE = _words(
    "age gender sex male female country region city state device os platform browser channel source"
    " segment tier plan language zip income education married race tenure index unnamed row type"
    " category method centre center stratum strata"
)
PEOPLE = _words(
    "trials visitors users sent n count total size samples observations obs recipients delivered"
    " participants customers subjects reach freq frequency players members people cnt"
)
TRIALS = PEOPLE | _words("views pageviews impressions visits sessions exposures attempts traffic")
FREQUENCY = _words("n count cnt freq frequency")
EXPOSURE = _words(
    "view views pageview impression exposure exposed assigned assignment visit enrol enroll shown"
)
_OF_A_COUNT = EXPOSURE | _words(
    "num number no of unique distinct daily new sample group user visitor session page email emails"
    " ad"
)
RUNNING = _words("cumulative cumul cum running")
RATE = _words("rate ctr cvr")
MEAN = _words("mean avg average")
VARIANCE = _words("variance var")
_STANDARD_ERROR = _words("se sem stderr stderror")
_ERROR = _words("error err")
SPREAD = VARIANCE | _STANDARD_ERROR | _words("sd std stdev stddev standard deviation")
BASELINE = _words("control ctrl baseline original holdout placebo")
DUMMY = _words("placebo sham")
CHALLENGER = _words(
    "treatment treated variant variation test new challenger exposed experiment exp"
)
_LESS_IS_BETTER = _words(
    "latency delay loss error errors failed failure failures bounce bounced churn churned refund"
    " refunds refunded cancelled canceled unsubscribed crash crashed crashes cancellation"
    " cancellations unsubscribe unsubscribes uninstalled uninstalls complaint complaints abandoned"
    " defaulted fraud died deaths"
)
_LESS_MAY_BE_BETTER = _words("duration time ms seconds minutes cost")
_GAIN = _words("reward order paid registered improved cured recovered survived healed remission")
_GAIN = _GAIN.union(*(kind - _VAGUE for kind in OUTCOMES[1:]))
_NEGATION = _words("not non no without free")
_SUCCESS = _words("success successes pass passed")
_FAILURE = _words("failure failures fail fails failed")
_OF_ATTENTION = _words("spent on session watch watched play played dwell engagement")
_CALENDAR = _words(
    "at date datetime timestamp ts time dt hour day weekday dow week month year period"
)
_OF_AN_ENTRY = EXPOSURE | _words("first start since of the event created entry session utc test")
_OF_JOINING = _words("signup sign up install registration reg join joined cohort send sent")
_PERSON = re.compile(
    r"(user|visitor|player|customer|client|member|account|person|participant|subject|patient|unit"
    r"|cookie|email|device(?=.*id)|anonymous(?=.*id)|distinct(?=.*id)|u(?=id))(pseudo)?"
    r"(id|key|uuid|hash|token|name|number|no)?"
)
_OTHER_ID = _words("id uuid guid session ip")
_GOAL_WITH_ID = _words(
    "order purchase transaction payment booking invoice receipt subscription conversion click"
)
_GROUPING = _words(
    "cluster company organisation organization org team workspace tenant household family school"
    " class classroom store shop village clinic hospital market geo"
)
_SHOWN = ARM | _words("page design layout banner creative ad offer headline campaign")
_NAMING = _words("id name key")
_OF_A_TEST = _words("test ab abtest a b experiment exp split study assigned is in")
_TASK = _words("question task prompt problem item example query")
_KIND = re.compile(r"(experiment|metric)(id|name|key)?|test(id|name)|event(name|type)")
_EVENT = re.compile(r"(event|action|activity)(name|type)?")
_ROW_NUMBER = re.compile(r"unnamed|index|row(names?|number|num|no|index|id)?")
_LABEL = re.compile(r"[a-j]|[0-9]+")


def words(title: str) -> list[str]:
    """`userId`, `User ID` and `user_id` have the same. A number is a word of its own."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).casefold())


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


def may_hold_clusters(title: str) -> bool:
    return is_id(title) or names_a_group(title)


def names_a_group(title: str) -> bool:
    return is_person(title) or not _GROUPING.isdisjoint(_subject(title)[-1:])


def may_hold_arms(title: str) -> bool:
    return not ARM.isdisjoint(_subject(title)[-1:])


def holds_arms(title: str) -> bool:
    """As `test_group` does. An `age_group` or an `app_version` only may."""
    return may_hold_arms(title) and {*_subject(title)} <= ARM | _OF_A_TEST


def names_a_test(title: str) -> bool:
    return bool(title) and {*words(title)} <= _OF_A_TEST | CHALLENGER


def holds_what_was_shown(title: str) -> bool:
    """As a `landing_page` or a `campaign_id` may. An `age_group` cannot."""
    is_of_visitor = mentions(title, _ATTRIBUTE | _EARLIER) or names_a_group(title)
    return (is_id(title) or mentions(title, _SHOWN)) and not is_of_visitor


def is_earlier(title: str) -> bool:
    """Whether it names a fact about the visitor, which no arm changes."""
    return mentions(title, _EARLIER) or ends_with(title, _ATTRIBUTE)


def outcome_rank(title: str) -> int | None:
    """None unless it plainly names an outcome. The least rank decides."""
    own = {word for word in words(title) if not word.isdecimal()}
    if is_earlier(title) or is_id(title):
        return None
    if own & _LESS_MAY_BE_BETTER - {"cost"} and own & _OF_ATTENTION:
        return _USAGE
    telling = own if own <= _OF_AN_OUTCOME.union(*OUTCOMES) else own - _VAGUE
    return next((rank for rank, kind in enumerate(OUTCOMES) if telling & kind), None)


def is_count(title: str) -> bool:
    """As `unique_visitors` is. A `household_size` or a `cart_total` counts no trials."""
    return ends_with(title, TRIALS) and {*words(title)} <= TRIALS | RUNNING | _OF_A_COUNT


def is_goal(title: str) -> bool:
    """As an order or a click is. A score or a number of visits could also be from before."""
    rank = outcome_rank(title)
    return rank is not None and rank <= _CLICKS and not {*words(title)} <= _VAGUE


def is_id_of_a_goal(title: str) -> bool:
    """Only those who ordered have an `order_id`."""
    return is_id(title) and mentions(title, _GOAL_WITH_ID)


def is_amount(title: str) -> bool:
    return mentions(title, OUTCOMES[_AMOUNTS]) and not mentions(title, RATE)


def counts_successes(title: str) -> bool:
    return not is_amount(title) and not mentions(title, RATE)


def is_negated(title: str) -> bool:
    return mentions(title, _NEGATION)


def denied_by(value: str) -> list[str]:
    """The words after a leading `no`, as in `no event`."""
    negation, *rest = words(value) or [""]
    return rest if negation in ("no", "not", "non") else []


def counts_the_rest(title: str, successes: str) -> bool:
    """As `not_converted` does beside `converted`, and `failures` beside `successes`."""
    if is_negated(title):
        return [word for word in words(title) if word not in _NEGATION] == words(successes)
    return mentions(title, _FAILURE) and mentions(successes, _SUCCESS)


def is_percent(title: str) -> bool:
    return "%" in title or mentions(title, _words("percent percentage pct"))


def is_spread(title: str) -> bool:
    """A `standard_price` is none."""
    return mentions(title, SPREAD - {"standard"}) or (
        mentions(title, SPREAD) and mentions(title, _ERROR | {"dev"})
    )


def is_standard_error(spread: str, mean: str) -> bool:
    """Beside a `mean_error`, a `std_error` is the deviation of that error."""
    errors = sum(word in _ERROR for word in words(spread)) - mentions(mean, _ERROR)
    return mentions(spread, _STANDARD_ERROR) or errors > 0


def measured_by(title: str) -> set[str]:
    """What a mean's or a spread's title is about."""
    return {*words(title)} - MEAN - SPREAD - _ERROR - {"dev"}


def is_row_number(title: str) -> bool:
    """As `Unnamed: 0` and `row_number` are. An `index_score` is none."""
    own = [word for word in words(title) if not word.isdecimal()]
    return bool(_ROW_NUMBER.fullmatch("".join(own)))


def direction(title: str) -> int | None:
    """1 if more is better, -1 if less is, and None if the title leaves a doubt."""
    if is_negated(title):
        return None
    if mentions(title, _LESS_IS_BETTER):
        return -1
    is_attention = mentions(title, _OF_ATTENTION) and not mentions(title, _words("load cost"))
    return None if mentions(title, _LESS_MAY_BE_BETTER) and not is_attention else 1


def is_gain(title: str) -> bool:
    """As `orders` are. An `outcome` or a `score` could as well measure a harm."""
    return direction(title) == 1 and mentions(title, _GAIN)


def is_dated(title: str) -> bool:
    return ends_with(title, _CALENDAR - {"time"}) or words(title) == ["time"]


def holds_entry_times(title: str) -> bool:
    """As `date` and `assigned_at` do. A `purchase_date` comes from after the draw."""
    return mentions(title, _CALENDAR) and {*words(title)} <= _CALENDAR | _OF_AN_ENTRY


def holds_joining_times(title: str) -> bool:
    """A `signup_date` is when the visitor entered, if every visitor has one."""
    return is_dated(title) and {*words(title)} <= _CALENDAR | _OF_JOINING


def holds_kinds(title: str) -> bool:
    """Rows that differ in it answer different questions."""
    return bool(_KIND.fullmatch("".join(words(title))))


def holds_events(title: str) -> bool:
    return bool(_EVENT.fullmatch("".join(words(title))))


def are_arms(names: Sequence[str]) -> bool:
    """As `a` and `b` are, or `control` and `variant_2`. `seen` and `paid` are not."""
    parts = [words(name) for name in names]
    has_baseline = any(mentions(name, BASELINE) for name in names)
    are_named = all(_is_lettered(one) or {*one} <= BASELINE | CHALLENGER for one in parts)
    is_abbreviated = sorted(parts) == [["c"], ["t"]]
    return all(map(_is_lettered, parts)) or (has_baseline and are_named) or is_abbreviated


def may_name_an_arm(word: str) -> bool:
    return word in BASELINE | CHALLENGER | {"t"} or bool(_LABEL.fullmatch(word))


def baseline_among(arms: Sequence[str]) -> str | None:
    plain = {arm.strip().casefold(): arm for arm in arms}
    for pair in ("0 1", "0.0 1.0", "false true", "no yes", "c t", "off on"):
        if plain.keys() == {*pair.split()} and len(arms) == 2:
            return plain[pair.split()[0]]
    exact = [arm for arm in arms if arm.strip().casefold() in BASELINE]
    found = exact or [arm for arm in arms if mentions(arm, BASELINE | {"old"})]
    return found[0] if len(found) == 1 else None


def _is_lettered(parts: list[str]) -> bool:
    return bool(parts and _LABEL.fullmatch(parts[-1])) and {*parts[:-1]} <= ARM | CHALLENGER


def _subject(title: str) -> list[str]:
    return [word for word in words(title) if word not in _NAMING]
