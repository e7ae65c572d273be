import html.parser
from xml.etree import ElementTree

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._checks.finding import refuse_unknown_ids
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.fleet import fleet_report, fleet_table
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.pipeline import report_of_failure
from ansible_collections.clusterdns.coredns.plugins.plugin_utils._report_files import write_report
from unit.builders import cluster, nodes
from unit.sites import k3s

EVIL = '<script src="a">]]>&\x1b'
# The simulated replicas know no Service but the API's.
UNSIMULATED = "stale-view"


@pytest.fixture
def stock(live, no_pause):
    return live(k3s(cluster(nodes(2, 0))))


def test_an_ignored_finding_is_shown_and_fails_nothing(stock):
    assert not stock.inspect("audit", ignore="rollout-outage").report["passed"]
    outcome = stock.inspect("audit", ignore=f"{UNSIMULATED}, rollout-outage, not-node-redundant")
    assert outcome.report["passed"]
    assert outcome.result["summary"] == [
        "Not all is well, though every query was answered. "
        "The audit passes. It ignores not-node-redundant, rollout-outage, stale-view (cluster_dns_ignore)."
    ]
    assert sum(line.startswith("error, ignored") for line in outcome.lines) == 3


@pytest.mark.parametrize(("name", "words"), [("no-budgets", "Did you mean no-budget"), ("run-failed", "cannot pass")])
def test_only_a_measured_finding_can_be_ignored(name, words):
    with pytest.raises(DnsError, match=words):
        refuse_unknown_ids([name])


def test_junit_fails_the_cases_that_fail_the_playbook(stock, tmp_path):
    reports = [
        stock.inspect("audit", ignore=["rollout-outage", UNSIMULATED]).report,
        report_of_failure("audit", "west", EVIL),
    ]
    write_report(str(tmp_path / "dns.XML"), fleet_report("audit", reports))
    suites = ElementTree.parse(tmp_path / "dns.XML").findall("testsuite")
    assert [[case.get("name") for case in suite.findall("testcase[failure]")] for suite in suites] == [
        ["not-node-redundant"],
        ["run-failed"],
    ]
    for suite in suites:
        counted = [len(suite.findall(path)) for path in ("testcase", "testcase/failure", "testcase/skipped")]
        assert [int(suite.get(key)) for key in ("tests", "failures", "skipped")] == counted
    assert suites[1].find("testcase/failure").get("message") == EVIL.replace("\x1b", "\ufffd")


@pytest.mark.parametrize("purpose", ["audit", "status", "diagnose"])
def test_text_stays_text_on_the_page_and_a_cluster_that_is_down_is_a_row(stock, tmp_path, purpose):
    reports = [stock.inspect(purpose).report, report_of_failure(purpose, EVIL, EVIL)]
    write_report(str(tmp_path / "dns.html"), fleet_report(purpose, reports))
    tags, texts, parser = set(), [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed((tmp_path / "dns.html").read_text())
    assert (tags & {"script", "src"}, EVIL[:-1] in "".join(texts)) == (set(), True)
    assert ["not read" in line for line in fleet_table(purpose, reports)] == [False, False, True]
