import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.mentions import mentions


def found(**texts):
    return {name for line in mentions(texts) for name in line.names}


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("a_plugin_of_tomorrow Prod.Home.Example.", "prod.home.example"),
        ("k8s_gateway lan", "lan"),
        (r"rewrite name regex (.*)\.old\.example {1}.new.example", "new.example"),
        ("template IN A { match ^web[.]apps[.]example[.]$ }", "web.apps.example"),
        ("etcd { endpoint https://store.example:2379 }", "store.example"),
    ],
)
def test_a_name_is_found_without_knowing_its_plugin(line, name):
    assert name in found(Corefile=f".:53 {{\n    {line}\n}}\n")


def test_neither_a_comment_nor_a_credential_is_sent_to_a_resolver():
    text = ".:53 {\n  # old.example\n  route53 zone.example {\n    aws_access_key id.of.mine secret.of.mine\n  }\n}\n"
    assert found(Corefile=text) == {"zone.example"}


def test_a_zone_files_names_are_relative_to_the_zone_that_loads_it():
    corefile = "lab.example {\n  file /etc/coredns/db\n}\n"
    zone = "@ IN SOA ns admin 1 2 3 4 5\nwww IN A 192.0.2.1\n* IN A 192.0.2.2\n$ORIGIN sub.example.\nx IN TXT y\n"
    assert found(Corefile=corefile, db=zone) >= {"www.lab.example", "any-name.lab.example", "x.sub.example"}
