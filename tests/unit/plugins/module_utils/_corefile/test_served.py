import re

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.own_names import own_names
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.served import Corefile
from unit.corpus import SHAPES, VARIABLES, edit

# Without the upstreams, whose port 53 is not CoreDNS's own.
_OWN_PORT = re.compile(r"(?<=[a-z.]):53\b|(?<=127\.0\.0\.1):53\b")
NUMBERED = {name: text for name, text in SHAPES.items() if not re.search(r"(?m)^[^\s(:]+( [^\s:]+)* {", text)}


def moved(text, port):
    return _OWN_PORT.sub(f":{port}", text)


@pytest.mark.parametrize(
    ("name", "keys"), [("x.example", ".:53"), ("a.lan", "dns://LAN."), ("x.b.lan", "c.test,"), ("x.tls", ".:53")]
)
def test_a_name_reaches_the_block_of_its_longest_zone_on_the_served_port(name, keys):
    text = "(snippet) {\n}\n.:53 {\n}\ndns://LAN. {\n}\nc.test, b.lan:53 {\n}\ntls:853 {\n}\nimport tls\n"
    assert Corefile.read(text).block_for(name).words[0] == keys


@pytest.mark.parametrize("text", NUMBERED.values(), ids=NUMBERED)
@pytest.mark.parametrize("spelling", ["1053", "{$DNS_PORT}"])
def test_on_another_port_the_edit_and_its_names_are_the_same(text, spelling):
    on_53, elsewhere = edit(text, **VARIABLES), edit(moved(text, spelling), 1053, **VARIABLES)
    assert elsewhere == moved(on_53, spelling)
    assert edit(elsewhere, 1053, **VARIABLES) == elsewhere
    assert [each[:2] for each in own_names(elsewhere, {}, 1053)] == [each[:2] for each in own_names(on_53, {})]


def test_the_block_behind_the_service_is_edited_and_no_other():
    other = ".:53 {\n    whoami\n}\n"
    edited = edit(other + moved(SHAPES["chart-new"], 1053), 1053, log_queries=True)
    assert (edited.startswith(other), edited.split().count("log")) == (True, 1)


def test_where_a_flag_gives_the_port_new_blocks_name_it():
    assert "corp.example:1053 {" in edit(". {\n    health\n}\n", 1053, stub_zones={"corp.example": "192.0.2.3"})


def test_a_whole_corefile_for_another_port_is_refused():
    with pytest.raises(DnsError, match="no server block on port 1053, to which the DNS Service leads"):
        edit(SHAPES["chart-new"], 1053, corefile=SHAPES["chart-new"])
