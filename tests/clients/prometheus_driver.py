"""Asks a Prometheus that scrapes the cluster for all that the Grafana dashboard and the alert rules need."""

import http.client
import json
import re
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

address, folder = sys.argv[1], Path(sys.argv[2])


def has_samples(expression):
    connection = http.client.HTTPConnection(address)
    try:
        connection.request("GET", "/api/v1/query?" + urlencode({"query": expression}))
        response = connection.getresponse()
    except ConnectionRefusedError:
        return False
    assert response.status != 400, f"{expression}: {response.read()}"
    return response.status == 200 and bool(json.load(response)["data"]["result"])


panels = json.loads((folder / "grafana.json").read_text())["panels"]
charted = [target["expr"] for panel in panels for target in panel["targets"]]
watched = re.findall(r"gangway_\w+(?:\{[^}]*\})?", (folder / "alerts.yaml").read_text())
# One of the two nodes is down.
raised = [f'ALERTS{{alertname="{name}"}}' for name in ("GangwayNodesDown", "GangwayMuchOutOfService")]

deadline = time.monotonic() + 120
for expression in charted + watched + raised:
    while not has_samples(expression.replace("$job", "gangway").replace("$__rate_interval", "1m")):
        assert time.monotonic() < deadline, f"no samples for {expression}"
        time.sleep(0.2)
assert not has_samples('ALERTS{alertname!~"GangwayNodesDown|GangwayMuchOutOfService"}')
print(f"ok: {len(charted)} queries of the dashboard, and {len(watched)} series of the alerts")
