"""deploy/alerts.yml, run by promtool on made-up series that are named as a real replica's are."""

import json
import re
import shutil
import subprocess

import pytest

from tests.harness.experiment import Experiment
from tests.harness.manual import ROOT

RULES = ROOT / "deploy/alerts.yml"
ONE, TWO = 'job="any",instance="one"', 'job="any",instance="two"'
NEXT = f'{ONE},route="/experiments/{{id}}/next"'
SECONDS = "pfws_http_request_duration_seconds"


def healthy(labels, values="1x60"):
    """What a replica shows. Values are a minute apart, and the alerts are read at the 60th."""
    return {
        f"up{{{labels}}}": values,
        f"pfws_assignments_total{{{labels}}}": values,
        f"pfws_experiments_warned{{{labels}}}": values.replace("1x", "0x"),
    }


def dead(labels, since=50):
    return healthy(labels, f"1x{since} stale") | {f"up{{{labels}}}": f"1x{since} 0x60"}


def disk(free):
    labels = '{instance="db",fstype="ext4",mountpoint="/"}'
    return {
        f"node_filesystem_avail_bytes{labels}": f"{free}x60",
        f"node_filesystem_size_bytes{labels}": "100x60",
    }


def calls(slow_in_1000, labels=NEXT):
    return {
        f"{SECONDS}_count{{{labels}}}": "0+1000x60",
        f'{SECONDS}_bucket{{{labels},le="0.25"}}': f"0+{1000 - slow_in_1000}x60",
    }


def voided(values, started_at=0):
    return {
        f"pfws_windows_voided_total{{{TWO}}}": values,
        f"process_start_time_seconds{{{TWO}}}": f"_x55 {started_at}x5",
    }


def requests(failed_in_1000):
    return {
        f'pfws_http_requests_total{{{NEXT},status="200"}}': f"0+{1000 - failed_in_1000}x60",
        f'pfws_http_requests_total{{{NEXT},status="503"}}': f"0+{failed_in_1000}x60",
    }


def rewards(late):
    return {
        f"pfws_rewards_total{{{ONE}}}": "0+100x60",
        f'pfws_rewards_ignored_total{{{ONE},reason="late"}}': f"0+{late}x60",
    }


def events(*outcomes):
    return {f'pfws_events_total{{{ONE},outcome="{outcome}"}}': "0+9x60" for outcome in outcomes}


def gauge(name, values, labels=ONE):
    return {f"pfws_{name}{{{labels}}}": values}


# What differs from two healthy replicas, and the alerts that fire.
CASES = {
    "healthy": (disk(11) | calls(9) | requests(9) | rewards(9), []),
    "all dead": (dead(ONE) | dead(TWO), ["PfwsDown"]),
    "one dead": (dead(TWO), ["PfwsReplicaDown"]),
    "one restarting": (dead(TWO, since=59), []),
    "one replaced": (healthy(TWO, "1x50 stale"), []),
    "another job dead": ({'up{job="other",instance="three"}': "0x60"}, []),
    "no database": (gauge("experiments_warned", "0x50 stale"), ["PfwsDatabaseLost"]),
    "full disk": (disk(9), ["PfwsDiskFilling"]),
    "slow": (calls(11), ["PfwsSlowAssignments"]),
    "slow plans": (calls(900, f'{ONE},route="/plans"'), []),
    "failing": (requests(11), ["PfwsFailingRequests"]),
    "voided": (voided("0x55 3x5"), ["PfwsWindowsVoided"]),
    "voided before a new pod's first scrape": (voided("_x55 3x5"), ["PfwsWindowsVoided"]),
    "as many voided after a restart": (voided("3x60", started_at=3300), ["PfwsWindowsVoided"]),
    "a new pod voids none": (voided("_x55 0x5", started_at=3300), []),
    "voided long ago": (voided("3x60"), []),
    "voided before a gap in the scrapes": (voided("3x10 _x45 3x5"), []),
    "switched off": (gauge("experiments_switched_off", "1x55 2x5"), ["PfwsSwitchedOff"]),
    "one on, then another off": (
        gauge("experiments_switched_off", "1x50 0x4 1x5"),
        ["PfwsSwitchedOff"],
    ),
    "switched off between two pods": (
        gauge("experiments_switched_off", "0x50 stale")
        | gauge("experiments_switched_off", "_x55 1x5", TWO),
        ["PfwsSwitchedOff"],
    ),
    "switched on": (gauge("experiments_switched_off", "1x55 0x5"), []),
    "warned": (gauge("experiments_warned", "1x60"), ["PfwsExperimentWarning"]),
    "late rewards": (rewards(11), ["PfwsFeedbackIgnored"]),
    "no event counts": (events("unmatched"), ["PfwsEventsUnmatched"]),
    "some events count": (events("unmatched", "counted"), []),
    "webhook stuck": (gauge("webhook_backlog", "1x60"), ["PfwsWebhookBacklog"]),
    "webhook catches up": (gauge("webhook_backlog", "1x40 0 1x20"), []),
}


def promtool_case(name, changes, firing):
    series = healthy(ONE) | healthy(TWO) | changes
    expected = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in firing]
    query = 'group by (alertname) (ALERTS{alertstate="firing"})'
    return {
        "name": name,
        "interval": "1m",
        "input_series": [{"series": key, "values": values} for key, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "60m", "exp_samples": expected}],
    }


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_each_alert_fires_for_its_cause_and_for_no_other(tmp_path):
    tests = [promtool_case(name, *case) for name, case in CASES.items()]
    (tmp_path / "cases.json").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "cases.json"], check=True)
    tested = {alert for _, firing in CASES.values() for alert in firing}
    assert tested == set(re.findall(r"alert: (\w+)", RULES.read_text()))


def test_the_rules_name_what_a_replica_shows(replica):
    experiment, rules = Experiment.create(replica.http), RULES.read_text()
    experiment.next()
    replica.http.post("/assignments", json={"experiments": [experiment.id]})
    replica.http.post(f"/ofrep/v1/evaluate/flags/{experiment.id}", json={})
    shown = replica.http.get("/metrics").text
    used = {re.sub("_(bucket|count)$", "", name) for name in re.findall(r"pfws_[a-z_]+", rules)}
    assert set() < used <= set(re.findall(r"# TYPE (\w+)", shown))
    (pattern,) = set(re.findall(r'route=~"(.*?)"', rules))
    timed = re.findall(rf'{SECONDS}_bucket{{le="0.25",method="\w+",route="(.*?)"', shown)
    assert {route for route in timed if re.fullmatch(pattern, route)} == {
        "/experiments/{id}/next",
        "/assignments",
        "/ofrep/v1/evaluate/flags/{id}",
    }
