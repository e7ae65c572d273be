import json
import subprocess

import pytest


@pytest.fixture
def kubectl_get():
    def get(*arguments):
        command = ["kubectl", "get", "--namespace=kube-system", "--output=json", *arguments]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    return get


@pytest.fixture
def resolve(host):
    def addresses(name):
        result = host.ansible("clusterdns.coredns.dns_probe", f"servers=10.43.0.10 name={name}")
        assert result["lost"] == 0
        return {address for lookup in result["lookups"] for address in lookup["answers"]}

    return addresses
