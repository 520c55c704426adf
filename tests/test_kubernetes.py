"""The manifests fit Kubernetes's schemas and this service. No cluster runs them."""

import re

import kubernetes_validate
import pytest
import yaml

from service.server import SHUTDOWN_SECONDS
from service.settings import Settings
from tests.harness.experiment import CLICKS, Experiment
from tests.harness.manual import ROOT, blocks
from tests.harness.server import Server, eventually

FOLDER = ROOT / "deploy/kubernetes"
LISTED = yaml.safe_load((FOLDER / "kustomization.yaml").read_text())["resources"]
DEPLOYMENT, SERVICE, BUDGET = MANIFESTS = [yaml.safe_load((FOLDER / n).read_text()) for n in LISTED]
POD = DEPLOYMENT["spec"]["template"]["spec"]
(CONTAINER,) = POD["containers"]


@pytest.mark.parametrize("version", ["1.30", "1.37"])
def test_every_manifest_fits_the_strict_schema(version):
    assert {file.name for file in FOLDER.iterdir()} == {"kustomization.yaml", *LISTED}
    for manifest in MANIFESTS:
        assert kubernetes_validate.validate(manifest, version, strict=True) == version
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(SERVICE | {"spec": {"prots": []}}, version, strict=True)


def test_they_agree_with_each_other_and_with_the_image():
    labels = DEPLOYMENT["spec"]["template"]["metadata"]["labels"]
    assert SERVICE["spec"]["selector"] == labels
    assert BUDGET["spec"]["selector"] == DEPLOYMENT["spec"]["selector"] == {"matchLabels": labels}
    (port,), image = CONTAINER["ports"], (ROOT / "Dockerfile").read_text()
    assert SERVICE["spec"]["ports"][0]["targetPort"] == port["name"]
    assert f"PFWS_PORT={port['containerPort']}" in image
    assert f"USER {POD['securityContext']['runAsUser']}" in image


def test_each_setting_exists_and_comes_from_the_documented_secret():
    (commands,) = (one for one in blocks(ROOT / "docs/reference/operations.md") if "kubectl" in one)
    sources = {one["name"]: one["valueFrom"]["secretKeyRef"] for one in CONTAINER["env"]}
    assert sources.keys() <= {f"PFWS_{name.upper()}" for name in Settings.model_fields}
    required = {source["key"] for source in sources.values() if not source.get("optional")}
    assert required == set(re.findall(r"--from-literal=([\w-]+)", commands))


def test_a_replica_always_serves_and_has_time_to_finish():
    assert DEPLOYMENT["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert BUDGET["spec"]["maxUnavailable"] < DEPLOYMENT["spec"]["replicas"]
    asleep = CONTAINER["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert POD["terminationGracePeriodSeconds"] > asleep + SHUTDOWN_SECONDS


def test_replicas_that_are_replaced_in_that_order_void_no_window(postgres):
    database, key = postgres.create_database(), "a-key-that-probes-lack"
    window = {"seconds": 3600, "default_reward": 0, "max_interrupted": 0}
    with Server(database, key=key) as old:
        before = Experiment.create(old.http, reward=CLICKS, window=window)
        before.batch(5)
        with Server(database, key=key) as new, new.client() as kubelet:
            for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
                assert kubelet.get(CONTAINER[probe]["httpGet"]["path"]).status_code == 200
            old.stop()
            # Once a later window has closed, any outage before it is on record.
            later = Experiment.create(new.http, reward=CLICKS, window=window | {"seconds": 1.5})
            later.next()
            eventually(lambda: later.view()["pending"] == 0)
            view = Experiment(new.http, before.id).view()
    assert (view["pending"], view["void"]) == (5, 0)
