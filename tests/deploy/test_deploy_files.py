"""What can be held true of deploy/ without a Docker engine, a cluster or Grafana."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import typer
import yaml
from serving import serving
from stack import COMPOSE, DEPLOY, ROOT, program, run

from toolrail.cli.main import commands
from toolrail.server import Settings

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
MANIFESTS = [
    each
    for file in sorted(DEPLOY.glob("kubernetes/*/*.yaml"))
    for each in yaml.safe_load_all(file.read_text())
]
DEPLOYMENTS = {m["metadata"]["name"]: m["spec"] for m in MANIFESTS if m["kind"] == "Deployment"}
PODS = {name: spec["template"]["spec"] for name, spec in DEPLOYMENTS.items()}
SHUTDOWN_SECONDS = Settings().drain_seconds + 5  # closing connections, the store and the exporter


def options_of(arguments):
    """As `toolrail` reads them. Nothing runs."""
    name, *rest = arguments
    return typer.main.get_command(commands()).commands[name].make_context(name, rest).params


def test_the_committed_dashboards_are_the_generated_ones(tmp_path):
    run(sys.executable, DEPLOY / "grafana/generate.py", tmp_path)
    made, committed = (
        {file.name: file.read_text() for file in folder.iterdir()}
        for folder in (tmp_path, DEPLOY / "grafana/dashboards")
    )
    assert made == committed, "run: uv run python deploy/grafana/generate.py"


def test_promtool_accepts_the_configuration_and_each_alert_fires_when_it_should():
    promtool, folder = program("promtool"), DEPLOY / "prometheus"
    run(promtool, "check", "config", folder / "prometheus.yml")
    run(promtool, "test", "rules", folder / "alerts_test.yml")
    alerts = set(re.findall(r"alert: (\w+)", (folder / "alerts.yml").read_text()))
    tests = yaml.safe_load((folder / "alerts_test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == alerts
    assert (
        set(re.findall(r"`(Toolrail\w+)`", (ROOT / "docs/observability.md").read_text())) == alerts
    )


@pytest.fixture
def up(tmp_path):
    """Runs a copy of deploy/up, and gives the stack that Compose would have started."""
    shutil.copytree(
        DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env", "*override*")
    )
    docker = tmp_path / "docker"
    docker.write_text(
        f'#!/bin/sh\n"{program("docker-compose")}" "$2" "$3" config --format json >stack.json\n'
    )
    docker.chmod(0o755)

    def up():
        run(tmp_path / "deploy/up", env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"})
        return json.loads((tmp_path / "deploy/stack.json").read_text())["services"]

    return up


def test_one_command_gives_a_stack_on_loopback_with_secrets_of_its_own(up, tmp_path, monkeypatch):
    services = up()
    assert services.keys() == COMPOSE.keys()
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    mounts = [v for s in services.values() for v in s.get("volumes", ()) if v["type"] == "bind"]
    assert all(os.path.isdir(mount["source"]) and mount["read_only"] for mount in mounts)

    env = services["toolrail"]["environment"]
    monkeypatch.setenv("TOOLRAIL_API_KEYS", env["TOOLRAIL_API_KEYS"])
    key = Settings.read().keys[0].key.get_secret_value()
    assert key == services["traffic"]["environment"]["DEMO_API_KEY"]
    assert env["PGPASSWORD"] == services["postgres"]["environment"]["POSTGRES_PASSWORD"] != key
    assert re.fullmatch("[0-9a-f]{48}", key)

    secrets = tmp_path / "deploy/.env"
    assert secrets.stat().st_mode & 0o077 == 0
    assert up() == services
    secrets.unlink()
    assert up()["traffic"]["environment"]["DEMO_API_KEY"] != key


def test_demo_traffic_is_sent_to_no_other_app(desk, server):
    with serving(desk.rail(server.model())) as url:
        traffic = [sys.executable, DEPLOY / "demo/traffic.py", url, "--rounds=1"]
        env = os.environ | {"DEMO_API_KEY": "any"}
        done = subprocess.run(traffic, env=env, capture_output=True, text=True)
    assert (done.returncode, server.requests) == (1, [])
    assert "not the demo app" in done.stderr


def test_the_build_gets_every_package_and_nothing_else():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())
    folders = setup["tool"]["setuptools"]["package-dir"].values()
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert set(let_in) == {*folders, "pyproject.toml", setup["project"]["readme"], "deploy/demo"}
    extras = re.search(r"EXTRAS=(.+)", DOCKERFILE)[1].split(",")
    assert set(extras) <= setup["project"]["optional-dependencies"].keys()


def test_the_commands_are_ones_that_toolrail_takes():
    image = json.loads(re.search(r"^CMD (.+)", DOCKERFILE, re.MULTILINE)[1])
    pods = [pod["containers"][0]["args"] for pod in PODS.values()]
    copied = {to: source for source, to in re.findall(r"COPY (\S+) /(\w+)\n", DOCKERFILE)}
    for arguments in (image, COMPOSE["toolrail"]["command"], *pods):
        options = options_of(arguments)
        assert (options["host"], options["port"]) == ("0.0.0.0", 8000)
        _, folder, file = options["app"].split("/")
        assert (ROOT / copied[folder] / file).is_file()


def test_a_container_is_given_the_time_to_drain():
    assert int(COMPOSE["toolrail"]["stop_grace_period"].removesuffix("s")) >= SHUTDOWN_SECONDS
    for pod in PODS.values():
        hook = pod["containers"][0].get("lifecycle", {}).get("preStop")
        delay = hook["sleep"]["seconds"] if hook else 0
        assert pod["terminationGracePeriodSeconds"] >= delay + SHUTDOWN_SECONDS


@pytest.mark.parametrize("name", ["toolrail", "toolrail-worker"])
def test_a_deployment_is_scaled_guarded_and_not_root(name):
    own = {m["kind"]: m["spec"] for m in MANIFESTS if m.get("metadata", {}).get("name") == name}
    labels = own["Deployment"]["template"]["metadata"]["labels"]
    assert own["Deployment"]["selector"] == {"matchLabels": labels}
    assert own["PodDisruptionBudget"]["selector"] == {"matchLabels": labels}
    assert own["HorizontalPodAutoscaler"]["scaleTargetRef"]["name"] == name
    user = int(re.search(r"^USER (\d+)", DOCKERFILE, re.MULTILINE)[1])
    assert PODS[name]["securityContext"]["runAsUser"] == user != 0
