"""The files that a platform engineer deploys. No Docker engine or cluster is needed, or used."""

import json
import re
import subprocess
from importlib.metadata import version

import kubernetes_validate
import pytest
import yaml

from deploy.generate import ROOT, generated
from deploy.rules import ALL_ALERTS
from monitor.config.load import load_config
from tests.support.programs import program
from tests.support.prometheus import DEPLOY, shipped

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def test_the_generated_files_are_current():
    stale = [str(path) for path, text in generated().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run `python -m deploy.generate`"


def test_the_runbook_has_a_whole_entry_for_each_alert():
    _, *entries = (ROOT / "docs/runbook.md").read_text(encoding="utf-8").split("\n### ")
    by_name = dict(entry.split("\n", 1) for entry in entries)
    assert by_name.keys() == ALL_ALERTS.keys()
    assert all("**Check**" in entry and "**Do**" in entry for entry in by_name.values())


def test_compose_is_valid_and_its_parts_find_each_other():
    compose = shipped("compose.yaml")
    del compose["name"]  # which Debian's Compose predates
    command = [program("docker-compose"), "-f", "-", "config", "--quiet"]
    subprocess.run(command, input=yaml.safe_dump(compose), text=True, cwd=DEPLOY, check=True)
    services = compose["services"]
    for service in services.values():
        sources = [volume.partition(":")[0] for volume in service.get("volumes", ())]
        assert all((DEPLOY / source).exists() for source in sources if source.startswith("."))
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
    wiring = json.dumps(
        [
            shipped(name)
            for name in ("prometheus/prometheus.yml", "../grafana/provisioning/datasources/prometheus.yml")
        ]
    )
    addresses = re.findall(r"([a-z]+):(\d{4})", wiring)
    assert len(addresses) == 3
    assert all(services[host]["ports"][0].endswith(f":{port}") for host, port in addresses)


@pytest.mark.parametrize("folder", ["compose", "kubernetes"])
def test_the_configs_load_with_the_images_environment(folder, monkeypatch):
    for name, value in re.findall(r"(FRAUD_MONITOR_\w+)=(\S+)", DOCKERFILE):
        monkeypatch.setenv(name, value)
    config = load_config(DEPLOY / folder / "config.yaml")
    assert (config.http.host, str(config.state_dir)) == ("0.0.0.0", "/var/lib/fraud-monitor")


@pytest.mark.parametrize("name", shipped("kubernetes/kustomization.yaml")["resources"])
def test_the_manifests_meet_the_kubernetes_schema(name):
    manifest = yaml.safe_load((DEPLOY / "kubernetes" / name).read_text())
    kubernetes_validate.validate(manifest, "1.33", strict=True)


def test_the_pod_and_the_image_agree():
    pod = shipped("kubernetes/statefulset.yaml")["spec"]["template"]["spec"]
    assert f"USER {pod['securityContext']['runAsUser']}:" in DOCKERFILE
    assert all(mount["mountPath"] in f"{DOCKERFILE} /tmp" for mount in pod["containers"][0]["volumeMounts"])
    tag = version("fraud-monitor")
    assert shipped("kubernetes/kustomization.yaml")["images"][0]["newTag"] == tag
    assert shipped("compose.yaml")["services"]["monitor"]["image"].endswith(f":{tag}")
