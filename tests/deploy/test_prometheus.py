import json
import subprocess

import httpx
import pytest

from tests.drills.judge import under_way
from tests.harness.processes import ROOT, Process, free_port, is_listening, program, wait_for

pytestmark = [pytest.mark.any_database, pytest.mark.slow]


def test_the_alert_rules():
    command = [program("promtool", "prometheus"), "test", "rules", ROOT / "tests/deploy/alerts.yml"]
    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr


def test_every_query_of_the_dashboard_has_an_answer(install, worker, tmp_path):
    def unanswered():
        def answer(query):
            return httpx.get(f"http://127.0.0.1:{port}/api/v1/query", params={"query": query})

        answers = {query: answer(query) for query in queries}
        return [q for q, a in answers.items() if not (a.is_success and a.json()["data"]["result"])]

    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/telecast.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    config = (ROOT / "deploy/prometheus/prometheus.yml").read_text()
    for shipped, here in {
        "web:8000": f"127.0.0.1:{install.web_port}",
        "credentials_file: /run/secrets/metrics_token": "credentials: secret",
        "15s": "1s",
    }.items():
        config = config.replace(shipped, here)
    (tmp_path / "prometheus.yml").write_text(config)
    install.web(TELECAST_METRICS_TOKEN="secret")
    under_way(2000)
    port = free_port()
    command = [program("prometheus", "prometheus"), f"--web.listen-address=127.0.0.1:{port}"]
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    prometheus = Process([*command, *options], tmp_path / "log", cwd=tmp_path)
    try:
        wait_for(lambda: is_listening(port) and not unanswered(), 60, every=1)
    finally:
        prometheus.kill()
    assert len(queries) > 10
