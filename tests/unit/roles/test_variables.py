import re

import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import (
    VARIABLES,
    Settings,
    parse_settings,
    parse_variable,
)
from unit.builders import ROOT

ROLE = ROOT / "roles/cluster_dns"
TEXT = (ROLE / "defaults/main.yml").read_text()
DEFAULTS = yaml.safe_load(TEXT.replace("# cluster_dns_", "cluster_dns_"))
SPECS = yaml.safe_load((ROLE / "meta/argument_specs.yml").read_text())["argument_specs"]


def test_the_roles_defaults_are_the_codes():
    assert sorted(DEFAULTS) == sorted(VARIABLES)
    assert parse_settings(DEFAULTS) == Settings()


def test_no_guarded_variable_is_defined_by_the_role():
    assert parse_settings(yaml.safe_load(TEXT)).given == {}


def test_the_argument_spec_has_the_same_variables_and_defaults():
    assert {name: option.get("default") for name, option in SPECS["main"]["options"].items()} == DEFAULTS


def test_the_example_and_every_listed_choice_are_taken():
    (play,) = yaml.safe_load(SPECS["main"]["examples"])
    assert parse_settings(play["roles"][0]).stub_zones
    for name in "mode", "k3s_disable_method", "fail_on":
        described = re.findall(r"C\((\w+)\)", SPECS["main"]["options"][f"cluster_dns_{name}"]["description"])
        assert described
        assert [parse_variable(f"cluster_dns_{name}", choice) for choice in described] == described
