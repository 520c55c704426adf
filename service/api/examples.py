"""The OpenAPI document's examples. They follow one web test, and each works as it stands."""

from typing import Any

ID, UNIT = "signup-button", "visitor-17"
ASSIGNMENT_ID = "a1a2f3c4d5e69b7e01c45d2f8a63"
STARTED, DECIDED = "2027-01-05T09:00:00Z", "2027-01-08T14:20:00Z"

# With one reward for the whole action, feedback is right whichever arm was drawn.
_DEFINITION = {
    "id": ID,
    "arms": ["control", {"name": "green", "payload": {"color": "#12744f"}}],
    "feedback": "total",
    "window": {"seconds": 3600, "default_reward": 0},
    "metric": "signup",
}
_MEANS = {"control": 0.10, "green": 0.13}
# Dated, since undated rows could be the live visitors again, and would get a warning for it.
_ROUNDS_FILE = """\
event_id,action,reward,at
1,"[""control""]",0,2025-11-03T09:00:00Z
2,"[""green""]",1,2025-11-03T09:05:00Z
"""

PARAMETERS = {"id": ID, "unit": UNIT}  # no assignment's id could be known beforehand

# By operation.
REQUESTS: dict[str, Any] = {
    "create_experiment": _DEFINITION,
    "amend_experiment": {"max_rounds": 50_000},
    "accept_warnings": {"codes": ["uneven_feedback"]},
    "add_arms": {"arms": ["red"]},
    "retire_arms": {"arms": ["red"]},
    "pause_experiment": {"void_open_windows": False},
    "assign_page": {"unit": UNIT, "experiments": [ID]},
    "create_assignments": {"units": ["visitor-18", "visitor-19"]},
    "send_feedback": {"experiment_id": ID, "unit": UNIT, "reward": 1},
    "send_feedback_batch": {"items": [{"experiment_id": ID, "unit": "visitor-18", "reward": 1}]},
    "send_events": {"events": [{"unit": "visitor-19", "metric": "signup", "event_id": "form-5"}]},
    "evaluate_flag": {"context": {"targetingKey": UNIT}},
    "look_up_unit": {"unit": UNIT},
    "remove_units": {"units": ["crawler-1"]},
    "erase_units": {"units": ["visitor-19"]},
    "import_observations": _ROUNDS_FILE,
    "create_plan": {"definition": _DEFINITION, "means": _MEANS, "visitors_per_day": 2_000},
    "read_arms_file": "name,mean\ncontrol,0.10\ngreen,0.13\n",
}

_ASSIGNMENT = {
    "experiment_id": ID,
    "status": "running",
    "assignment_id": ASSIGNMENT_ID,
    "action": ["green"],
    "payloads": {"green": {"color": "#12744f"}},
    "expires_at": "2027-01-05T10:00:00Z",
}
_VISIT = {
    **{
        name: _ASSIGNMENT[name]
        for name in ("experiment_id", "assignment_id", "action", "expires_at")
    },
    "holdout": False,
    "status": "counted",
    "assigned_at": STARTED,
    "attributes": {},
    "reward": 1,
    "rewards": {},
    "metrics": {},
    "event_ids": [],
}
_RECEIPT = {"status": "running", "accepted": 1, "duplicates": 0, "ignored": 0}
_EVIDENCE = {"statistic": 1.81, "threshold": 3.69, "progress": 0.49}
_SUMMARY = {
    "id": ID,
    "status": "running",
    "ended_by": None,
    "conclusion_kind": "running",
    "description": None,
    "created_at": STARTED,
    "rounds": 4_000,
    "pending": 83,
    "void": 0,
    "method": "randomised",
    "held_by": [],
    "accepted": [],
    "leader": ["green"],
    "challenger": ["control"],
    "evidence": {**_EVIDENCE, "guarantee": "proven", "rounds_left": 1_500},
    "decision": None,
    "warnings": [],
}
_LIFT = {"value": 0.03, "lower": -0.008, "upper": 0.068, "relative": 0.3}
_ARMS = [
    {"name": name, "count": 2_000, "mean": mean, "lower": lower, "upper": upper, "allocation": 0.5}
    for name, mean, lower, upper in (("control", 0.1, 0.076, 0.128), ("green", 0.13, 0.103, 0.161))
]
_CONDITIONS = [
    "Only what they did within 1 hour counts.",
    "The ranking held still, though the common level may have moved.",
]
_SO_FAR = {
    "kind": "running",
    "text": "No answer yet, after 4,000 visitors. 'green' leads, at +30% (from -7% to +80%) against"
    " 'control'. Keeping 'control' would give up at most 6.8 points.",
    "conditions": ["It covers those who came from 2027-01-05 to 2027-01-07 (UTC).", *_CONDITIONS],
    "next_step": "Let it run.",
}
_ANSWER = {
    "kind": "better",
    "text": "'green' is better than 'control', with 95% confidence, after 6,400 visitors. It"
    " changes 'signup' by +30% (from +1% to +68%).",
    "conditions": ["It covers those who came from 2027-01-05 to 2027-01-08 (UTC).", *_CONDITIONS],
    "next_step": "Ship 'green'.",
}
_POINT = {"at": "2027-01-07T09:00:00Z", "rounds": 4_000, **_EVIDENCE, "leader": ["green"]}
_DECIDED = {
    "id": "act_066387509e32fc00000bc7cc236",
    "type": "decided",
    "experiment_id": ID,
    "at": DECIDED,
    "by": "service",
    "key_id": None,
    "text": f"{ID} has its answer. {_ANSWER['text']} {_ANSWER['next_step']}",
    "conclusion": _ANSWER,
    "action": ["green"],
    "warnings": [],
}

# By schema.
REPLIES: dict[str, Any] = {
    "ExperimentView": {
        **_SUMMARY,
        "conclusion": _SO_FAR,
        "visitors": 4_083,
        "received": {"rewards": 468, "metrics": {}},
        "shortfall": {"leader": 0.008, "baseline": 0.068},
        "arms": [_ARMS[0], {**_ARMS[1], "lift": _LIFT}],
        "fallback": ["control"],
        "margin": _LIFT,
        "lift": _LIFT,
        "unused_arms": [],
        "definition": _DEFINITION,
    },
    "ExperimentPage": {
        "experiments": [_SUMMARY],
        "next_cursor": None,
        "counts": {"all": 1, "running": 1, "warnings": 0},
    },
    "History": {
        "points": [{**_POINT, "allocation": {"control": 0.5, "green": 0.5}, "means": _MEANS}]
    },
    "Assignment": _ASSIGNMENT,
    "Assignments": {"status": "running", "assignments": [_ASSIGNMENT]},
    "PageAssignments": {"assignments": [_ASSIGNMENT]},
    "Receipt": _RECEIPT,
    "Receipts": {"results": [_RECEIPT]},
    "ImportReceipt": {**_RECEIPT, "accepted": 2, "warnings": []},
    "EventResults": {"results": [{"counted": [ID], "ignored": {}, "refused": {}}]},
    "Evaluation": {
        "key": ID,
        "value": {"action": ["green"], "payloads": _ASSIGNMENT["payloads"]},
        "variant": "green",
        "reason": "SPLIT",
        "metadata": {"status": "running", "assignment_id": ASSIGNMENT_ID},
    },
    "UnitRecord": {"removed": False, "assignments": [_VISIT], "unreached": []},
    "UnitsReceipt": {"found": 1, "rounds": {ID: 1}, "unreached": []},
    "ActivityPage": {"items": [_DECIDED], "next_cursor": "2"},
    "Plan": {
        "best_action": ["green"],
        "characteristic_time": 899.7,
        "lower_bound_rounds": None,
        "expected_rounds": 5_361,
        "uniform_rounds": 5_199,
        "allocation": {"control": 0.47, "green": 0.53},
        "explanation": "A lower bound is known only for independent Gaussian rewards.",
        "expected_cost": None,
        "uniform_cost": None,
        "expected_days": 2.72,
        "uniform_days": 2.64,
        "budget_warning": None,
    },
    "ArmsFile": {"arms": [{"name": name} for name in _MEANS], "means": _MEANS},
    "Identity": {"role": "reader", "team": "shop", "key_id": "5d2f8a63"},
    "Health": {"status": "ok"},
}

# By operation, for the replies that are not JSON.
TEXTS = {
    "export_observations": f'event_id,action,reward,at\n1,"[""green""]",1.0,{STARTED}\n',
    "export_assignments": (
        "assignment_id,unit_digest,action,positions,probabilities,holdout,phase,status,"
        "assigned_at,due_at,counted_at,reward,rewards,metrics\n"
    ),
    "get_metrics": 'pfws_http_requests_total{method="GET",route="/readyz",status="200"} 1.0\n',
}

# By status: a code, and its detail.
PROBLEMS = {
    401: ("invalid_key", "this API key is unknown or revoked"),
    403: ("forbidden", "a client key may not do this; it takes the role admin"),
    404: ("unknown_experiment", "there is no experiment 'signup'"),
    409: ("experiment_ended", "an experiment that is decided takes no new arms; create a new one"),
    413: ("body_too_large", "the body may have at most 4,194,304 bytes; send it in parts"),
    415: ("unsupported_media_type", "send the body with Content-Type: application/json"),
    422: ("unknown_arm", "unknown arm 'gren'; the arms are 'control' and 'green'"),
    500: ("internal_error", "the service failed; its log has the cause under this X-Request-ID"),
    503: ("busy", "too many requests are waiting; retry shortly"),
}
FLAG_FAILURES = {
    400: ("TARGETING_KEY_MISSING", "context.targetingKey: Field required"),
    404: ("FLAG_NOT_FOUND", PROBLEMS[404][1]),
}
