import json
import re

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.release import VERSION
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.revisions import read_revisions
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import GUARDED
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.planning import plan_change
from hypothesis import given
from hypothesis import strategies as st
from unit.builders import cluster, nodes, pod_patch
from unit.corefile_strategies import corefile_variables
from unit.simulation import MISSING_IMAGE
from unit.sites import COREFILE, k3s, kubeadm, members

pytestmark = pytest.mark.usefixtures("no_pause")

SMALL = {"k3s": k3s(cluster(nodes(1, 1))), "kubeadm": kubeadm(members(1, 1))}
ROOMY, ROOMIER = ({"resources": {"limits": {"memory": each}}} for each in ("512Mi", "1Gi"))
ZONE = {"stub_zones": {"corp.example": ["192.0.2.53"]}}


@pytest.fixture
def dns(live):
    return live(SMALL["kubeadm"])


def refusal(dns, **variables):
    before = dns.snapshot()
    with pytest.raises(DnsError) as raised:
        dns.start(forgetful=True, **variables)
    assert dns.snapshot() == before
    return str(raised.value)


def named(message):
    """The variables of a refusal with their values, as somebody would copy them."""
    listed = re.search(r"not defined now: (.*)\. Nothing was changed", message)[1]
    pairs = (each.split(" was ", 1) for each in f"; {listed}".split("; cluster_dns_")[1:])
    return {name: yaml.safe_load(value) for name, value in pairs}


def stored(dns):
    return {each.number: each.variables for each in read_revisions(dns)}


def first_line(play):
    """Without the sentence that says whether all is well."""
    return play.closing_words().splitlines()[0].partition(". ")[2]


@pytest.mark.parametrize("has_revisions", [True, False], ids=["with revisions", "as 0.2.0 left it"])
@pytest.mark.parametrize("site", SMALL.values(), ids=SMALL)
def test_forgotten_variables_stop_the_run_and_empty_ones_are_meant(live, site, has_revisions):
    dns, variables = live(site), {"mode": "per_node", "corefile_lines": "whoami", **ROOMY, **ZONE}
    dns.run(**variables)
    for revision in () if has_revisions else read_revisions(dns):
        dns.delete(revision.ref)
    found = named(refusal(dns))
    assert found.keys() == variables.keys()
    assert first_line(dns.run(forgetful=True, **found)) == "Nothing was changed."
    assert named(refusal(dns, check_mode=True, mode="per_node", corefile_lines="whoami", **ROOMY)).keys() == ZONE.keys()

    line = first_line(dns.run(forgetful=True, mode="", resources={}, stub_zones=None, corefile_lines=" "))
    for words in "the mode per_node → spread", "limit 512Mi → 170Mi", "the stub zone corp.example is removed", "whoami":
        assert words in line
    assert first_line(dns.run(forgetful=True)) == "Nothing was changed."


def plan_without_revisions(site, variables):
    try:
        return plan_change(site.api(), site._request(False, variables))[0].plan.corefile, {}
    except DnsError as error:
        return "", named(str(error))


@pytest.mark.parametrize("distribution", SMALL)
@given(variables=corefile_variables(), data=st.data())
def test_without_a_revision_a_run_stops_only_if_it_lacks_what_shaped_the_corefile(distribution, variables, data):
    """The oracle is the plan with the same variables left empty."""
    shaped = k3s(cluster().taken_over(**variables)) if distribution == "k3s" else kubeadm().after(**variables)
    whole, missing = plan_without_revisions(shaped, variables)
    assert missing == {}
    dropped = data.draw(st.sampled_from([name for name in variables if name in GUARDED]))
    loses = plan_without_revisions(shaped, variables | {dropped: None})[0] != whole
    missing = plan_without_revisions(shaped, {name: each for name, each in variables.items() if name != dropped})[1]
    assert (dropped in missing) == loses


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({"corefile": COREFILE.replace("pods insecure", "pods verified")}, "corefile"),
        ({"corefile_blocks": "a.example {\n  whoami\n}"}, "corefile_blocks"),
        ({"resources": {"limits": {"memory": None}}}, "resources"),
    ],
)
def test_without_a_revision_the_named_value_gives_the_same_objects(variables, name):
    shaped = kubeadm().after(**variables)
    missing = plan_without_revisions(shaped, {})[1]
    assert (list(missing), shaped.changes(**missing)) == ([name], [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("corefile_blocks", "a.example {\n  forward . 192.0.2.1\n}"),
        ("corefile_lines", "rewrite name a.example b.example"),
        ("corefile_lines", 'template IN A a.example {\n  answer "{{ .Name }} 60 IN A 192.0.2.1"\n}'),
    ],
)
def test_without_a_revision_names_in_forgotten_text_do_not_hide_behind_the_variables_that_are_there(name, text):
    others = {"rewrites": [{"from": "c.example", "to": "d.example"}], "static_hosts": {"*.home": "192.0.2.7"}, **ZONE}
    shaped = kubeadm().after(**others, **{name: text})
    missing = plan_without_revisions(shaped, others)[1]
    assert (list(missing), shaped.plan(**others, **missing).corefile) == ([name], shaped.seen.dns.corefile)


def test_without_a_revision_the_upstream_of_a_forgotten_corefile_stops_the_run():
    shaped = kubeadm().after(corefile=COREFILE.replace("/etc/resolv.conf", "192.0.2.1"))
    assert plan_without_revisions(shaped, {})[1] == {"upstreams": ["192.0.2.1"]}


def test_only_a_kept_change_is_stored_and_only_the_last_ten(dns):
    assert first_line(dns.run(**ROOMY)).endswith("It is stored as revision 1.")
    dns.run(**ROOMY)
    dns.start(check_mode=True, **ROOMIER).to_the_end()
    assert dns.run(image=MISSING_IMAGE, canary=False, timeout_seconds=10, **ROOMIER).failure
    (revision,) = read_revisions(dns)
    assert (revision.variables, revision.operator, revision.collection_version) == (
        ROOMY,
        "someone@controller",
        VERSION,
    )
    assert (revision.time[:10], "memory limit 170Mi → 512Mi" in revision.summary) == ("2026-01-01", True)
    for seconds in range(31, 42):
        dns.run(cache={"seconds": seconds}, canary=False, **ROOMY)
    assert list(stored(dns)) == list(range(3, 13))
    dns.run(restoring=True)
    assert stored(dns) == {}


def test_previous_passes_over_a_repair_and_takes_the_place_of_the_runs_variables(dns):
    dns.run(**ROOMY)
    assert "no earlier revision has other variables" in refusal(dns, revision="previous")
    dns.run(**ROOMIER, **ZONE)
    dns.edit(names.DEPLOYMENT, {"spec": {"replicas": 1}})
    dns.run(**ROOMIER, **ZONE)
    play = dns.run(revision="Previous", expect="wiki.corp.example", **ROOMIER, **ZONE)
    assert "These are the variables of revision 1." in play.closing_words()
    assert (stored(dns)[4], "corp.example" in dns.corefile, play.run.compared > 0) == (ROOMY, False, True)
    assert first_line(dns.run(revision="1")) == "Nothing was changed."
    assert "has these revisions: 1, 2, 3, 4." in refusal(dns, revision=9)


def test_a_variable_that_is_emptied_is_noted_even_if_no_object_changes(live):
    dns = live(SMALL["k3s"])
    dns.run(resources={"requests": {"cpu": "100m"}})
    assert "no longer set: cluster_dns_resources" in first_line(dns.run(resources={}))
    assert first_line(dns.run(forgetful=True)) == "Nothing was changed."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("corefile_lines", "route53 a.example:Z1 {\n  aws_access_key ID hunter2\n}"),
        ("corefile_blocks", "a.example {\n  etcd {\n    endpoint https://root:hunter2@192.0.2.1\n  }\n}"),
        (
            "patches",
            json.dumps(
                [pod_patch(containers=[{"name": "coredns", "env": [{"name": "API_TOKEN", "value": "hunter2"}]}])]
            ),
        ),
    ],
)
def test_no_credential_is_stored(dns, name, value):
    dns.run(kubeconfig="/hunter2", context="hunter2", api_url="https://hunter2@a", **{name: value}, **ROOMY)
    assert f"cluster_dns_{name} was not stored" in refusal(dns, **ROOMY)
    dns.run(**ROOMY)
    assert "hunter2" not in str(read_revisions(dns))
    assert f"lacks cluster_dns_{name}" in refusal(dns, revision=1)
    assert "stored as revision 3" in first_line(dns.run(revision=1, **{name: value}))


def test_a_reference_to_a_secret_is_stored(dns):
    source = {"secretKeyRef": {"name": "dns-secret", "key": "token"}}
    patches = [pod_patch(containers=[{"name": "coredns", "env": [{"name": "API_TOKEN", "valueFrom": source}]}])]
    dns.run(patches=patches)
    assert stored(dns) == {1: {"patches": patches}}


def ids(outcome):
    return {each["id"] for each in outcome.report["findings"]} & {"pending-change", "variable-forgotten", "not-planned"}


def test_an_audit_with_no_variables_compares_with_the_latest_revision(dns):
    dns.run(**ROOMY, **ZONE)
    assert ids(dns.inspect("audit", fail_on="warning")) == set()
    assert ids(dns.inspect("audit", **ROOMY)) == {"variable-forgotten"}
    assert ids(dns.inspect("audit", **ROOMIER, **ZONE)) == {"pending-change"}
    dns.edit(names.CONFIG_MAP, {"data": {"Corefile": COREFILE}})
    assert ids(dns.inspect("audit")) == {"pending-change"}


def test_the_status_shows_the_live_settings_and_the_newest_revision_first(dns):
    assert dns.inspect("status").result["summary"] == [
        "All is well, as far as it was tested. The cluster has no revision."
    ]
    dns.run(**ROOMY)
    dns.run(**ROOMY, **ZONE)
    outcome = dns.inspect("status")
    assert [each["number"] for each in outcome.report["revisions"]] == [2, 1]
    assert "Stub zones: corp.example (192.0.2.53:53)." in outcome.lines
    assert (outcome.report["passed"], outcome.report["queries"]["sent"] > 0) == (True, True)


@pytest.mark.parametrize("text", ["{", '{"number": 1}', "kubeconfig"])
def test_a_damaged_revision_stops_a_run_and_no_audit(dns, text):
    dns.run(**ROOMY)
    (revision,) = read_revisions(dns)
    tampered = json.dumps(vars(revision) | {"variables": {"kubeconfig": "/other"}})
    dns.edit(revision.ref, {"data": {"revision.json": tampered if text == "kubeconfig" else text}})
    assert "coredns-ha-revision-1 is damaged. Delete it" in refusal(dns, **ROOMY)
    assert ids(dns.inspect("audit")) == {"not-planned"}
