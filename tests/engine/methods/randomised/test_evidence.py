"""The rule's sums, and the evidence that it draws from them, against a diary of every round."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.special import logsumexp

from pfws_engine.bets.bernstein import BETS, BernsteinTest
from pfws_engine.core.challengers import Challengers
from pfws_engine.loop.rules import analysis_of
from tests.engine import cases
from tests.engine.cases import CASES, GAUSSIAN, REWARDS
from tests.engine.data import reloaded
from tests.engine.methods.randomised.diary import Diary

RULE = "pfws_engine.methods.randomised"
BOUNDED = {"reward": REWARDS["bounded"]}
PAGE = BOUNDED | {"feedback": "total", "interactions": False}
SLOTS, VARIANT = cases.slots("xxxyy"), {"name": "new", "slot": "y"}
# A case, its fields, and an arm to add.
SETTINGS = {
    "one pick": (cases.top(1, 4), BOUNDED, "new"),
    "top 2": (cases.top(2, 5), BOUNDED, "new"),
    "top 2, no range": (cases.top(2, 5), {"reward": GAUSSIAN}, "new"),
    "played singly": (cases.top(2, 4), BOUNDED | {"exploration": cases.top(1, 4).structure}, "new"),
    "slots": (SLOTS, BOUNDED, VARIANT),
    "factorial": (SLOTS, PAGE, VARIANT),
    "listed": (SLOTS, BOUNDED | {"feedback": "total"}, VARIANT),
    "tree": (CASES["tree"], BOUNDED, {"name": "new", "source": "0", "target": "1"}),
    "matching": (CASES["matching"], BOUNDED, {"name": "new", "source": "r0", "target": "c0"}),
    "path": (CASES["path"], BOUNDED, {"name": "new", "source": "0", "target": "2"}),
}
LIMITS = {
    "folding": {},
    "joining": {"pfws_engine.core.limits.MAX_TABULATED_PAIRS": 0, f"{RULE}.sums.CHUNK": 50},
    "cramped": {
        "pfws_engine.core.limits.MAX_JOINT_ARMS": 0,
        f"{RULE}.design.MOST_OPEN_EPOCHS": 4,
        f"{RULE}.ledger.MOST_EXCLUSIONS": 1,
    },
}


def diary_of(setting, monkeypatch, limits="folding", seed=0, **fields):
    for name, value in LIMITS[limits].items():
        monkeypatch.setattr(name, value)
    case, own_fields, _ = SETTINGS[setting]
    problem = case.randomised(**own_fields, **fields)
    return Diary(problem, np.random.default_rng(seed), monkeypatch)


def comparisons(diary):
    """Swaps, then differences of actions and whole actions: each one's contrast and its terms."""
    diary.close_books()
    problem, structure = diary.problem, diary.problem.measured.structure
    evidence = analysis_of(problem, diary.state)._evidence("assigned")
    if (groups := problem.randomised.design.group_of) is not None:
        pairs = [(i, j) for i, j in permutations(range(len(groups)), 2) if groups[i] == groups[j]]
        for pair in pairs[:: 1 + len(pairs) // 12]:
            yield evidence.of_swaps(*np.array(pair)[:, None]), diary.terms_of_swap(*pair)
    actions = [1.0 * np.isin(range(structure.size), one) for one in structure.every_action()]
    differences = [first - second for first, second in combinations(actions, 2)]
    for signs in [*differences[:: 1 + len(differences) // 6], actions[0], -actions[-1]]:
        if evidence.is_throughout[signs != 0].all():
            yield evidence.of_sets(Challengers.one(signs != 0), signs), diary.terms_of_set(signs)


def log_evidences(diary, contrast, terms):
    """The rule's ln E a little below its estimate, and that of the bets' true worst wealth."""
    weights, excess = diary.state.randomised.aim.weights, 4 * np.sqrt(contrast.spread.squares)
    slack = (excess - contrast.totals) / contrast.weights
    bets = BETS / contrast.spread.scale
    alive = bets * contrast.spread.drop < 1
    wealth = np.log1p(np.outer(bets[alive], terms.worst)).sum(axis=1)
    wealth += bets[alive] * (terms.guessed.sum() + slack * terms.weights.sum())
    found = BernsteinTest(weights).log_evidence(contrast.spread, contrast.excess(slack))[0]
    return found, logsumexp(wealth, b=weights[alive])


def assert_agrees(diary):
    checked = 0
    for contrast, terms in comparisons(diary):
        assert contrast.weights[0] == pytest.approx(terms.weights.sum())
        if not terms.weights.any():
            continue
        checked += 1
        total = contrast.estimates[0] * contrast.weights[0]
        assert total == pytest.approx((terms.guessed + terms.known).sum(), abs=1e-8)
        assert contrast.totals[0] <= (terms.guessed + terms.worst).sum() + 1e-8
        assert contrast.spread.squares[0] >= (terms.worst**2).sum() - 1e-8
        if diary.problem.model.has_range:
            found, exact = log_evidences(diary, contrast, terms)
            assert found <= exact + 1e-8
    assert checked


@pytest.mark.parametrize("setting", [name for name in SETTINGS if "no range" not in name])
def test_whole_rounds_give_exact_sums_and_nearly_all_of_the_bets_wealth(setting, monkeypatch):
    diary = diary_of(setting, monkeypatch)
    for count in (32, 1, 100, 100, 200):
        diary.answer(diary.assign(count))
    diary.answer(diary.assign(1))
    for contrast, terms in comparisons(diary):
        assert contrast.totals[0] == pytest.approx((terms.guessed + terms.known).sum(), abs=1e-8)
        assert contrast.spread.squares[0] == pytest.approx((terms.known**2).sum())
        found, exact = log_evidences(diary, contrast, terms)
        assert exact - 3 < found <= exact


def muddle(diary, turns, waiting):
    """Any mix of calls. `waiting` has the rounds that may yet get a reward."""
    rng = diary.rng
    for _ in range(turns):
        names = diary.problem.named(diary.problem.structure.contested)
        exclude = [names[rng.integers(3)]] if rng.random() < 0.4 else []
        if diary.problem.exploration.allows(diary.problem.mask(exclude, "")):
            waiting += diary.assign(int(rng.integers(1, 12)), exclude)
        waiting[:] = [waiting[at] for at in rng.permutation(len(waiting))]
        due = waiting[: int(len(waiting) * rng.uniform(0, 0.6))]
        if rng.random() < 0.15:
            void = rng.random() < 0.5
            ended = [one for one in due[:3] if not one.is_lost]
            diary.abandon(ended, void)
            gone = ended if void else ended[:1]  # the others come late
        else:
            diary.answer(due, in_parts=rng.random() < 0.3)
            gone = [one for one in due if len(one.sent) == len(one.assignment.action)]
        waiting[:] = [one for one in waiting if not any(one is other for other in gone)]


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("setting", SETTINGS)
def test_after_any_mix_of_calls_the_evidence_is_at_most_that_of_the_worst_filling_in(
    setting, limits, monkeypatch
):
    diary = diary_of(setting, monkeypatch, limits, seed=list(SETTINGS).index(setting))
    waiting = diary.assign(100)  # beyond the pilot, and so with no guess yet
    for change in (None, lambda: diary.add(SETTINGS[setting][2]), lambda: diary.retire("a1")):
        if change:
            change()
        muddle(diary, 14, waiting)
        diary.answer(waiting[3:])
        del waiting[3:]
        diary.state = reloaded(diary.state)
        assert_agrees(diary)


@pytest.mark.parametrize("limits", ["joining", "cramped"])
def test_rounds_whose_exclusions_found_no_room_stay_out_when_epochs_are_joined(limits, monkeypatch):
    """Their rewards would count in another epoch's stratum, which never counted their draws."""
    monkeypatch.setattr(f"{RULE}.ledger.MOST_EXCLUSIONS", 1)
    diary = diary_of("one pick", monkeypatch, limits, sampler="uniform")
    diary.answer(diary.assign(40))
    waiting = []
    for turn in range(40):
        waiting += diary.assign(5, [f"a{turn % 3}"])
    diary.answer(waiting)
    assert_agrees(diary)


def test_rounds_whose_exclusions_found_no_room_stay_out_when_room_is_made(monkeypatch):
    monkeypatch.setattr("pfws_engine.core.limits.MAX_EPOCH_CELLS", 7 * 4 * 8)
    diary = diary_of("one pick", monkeypatch)
    diary.answer(diary.assign(48))
    earlier = diary.assign(8) + diary.assign(8, ["a1"]) + diary.assign(2, ["a2"])
    crowded_out = diary.assign(4, ["a0"])
    assert not any(one.is_scored for one in crowded_out)
    diary.answer(earlier)
    diary.answer(diary.assign(4, ["a0"]) + crowded_out)
    assert_agrees(diary)


def test_rounds_beyond_a_few_sets_of_exclusions_in_an_epoch_are_no_evidence(monkeypatch):
    diary = Diary(cases.top(1, 40).randomised(), np.random.default_rng(0), monkeypatch)
    rounds = [diary.assign(1, [name])[0] for name in diary.problem.names]
    assert [one.is_scored for one in rounds] == [True] * 32 + [False] * 8
