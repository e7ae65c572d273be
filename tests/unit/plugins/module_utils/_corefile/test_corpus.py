import difflib
import re

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.model import parse
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.patching import patched
from unit.corpus import CORPUS, SHAPES, VARIABLES, edit

EACH_AND_ALL = [*({name: value} for name, value in VARIABLES.items()), VARIABLES]
corpus = pytest.mark.parametrize("text", CORPUS.values(), ids=CORPUS)


@corpus
def test_reading_and_writing_is_byte_identical(text):
    assert str(parse(text)) == text


@corpus
def test_an_edit_is_idempotent_and_keeps_every_comment_and_the_line_endings(text):
    for variables in EACH_AND_ALL:
        edited = edit(text, **variables)
        assert edit(edited, **variables) == edited
        assert not [comment for comment in re.findall(r"#[^\r\n]*", text) if comment not in edited]
        assert edited.count("\r") == edited.count("\n") * ("\r" in text)


@corpus
@pytest.mark.parametrize(("name", "most"), [("upstreams", 5), ("log_queries", 2), ("lameduck_seconds", 2)])
def test_one_setting_is_a_diff_of_a_few_lines(text, name, most):
    before, after = edit(text).splitlines(), edit(text, **{name: VARIABLES[name]}).splitlines()
    assert 0 < sum(line[0] in "+-" for line in difflib.ndiff(before, after)) <= most


@corpus
def test_an_edit_is_taken_back_byte_for_byte_and_after_one_of_theirs_in_meaning(text):
    def theirs(corefile):
        return corefile.replace("ready", "ready :8181 # later")

    for variables in EACH_AND_ALL:
        edited = edit(text, **variables)
        assert patched(edited, edited, text) == text
        taken_back = patched(theirs(edited), edited, text)
        assert parse(taken_back).meaning == parse(theirs(text)).meaning, variables
        assert "# later" in taken_back


def test_their_entry_in_our_hosts_block_stays_and_falls_through():
    text = SHAPES["chart-new"]
    edited = edit(text, static_hosts={"ours.test": "192.0.2.1"})
    hosts = (
        parse(patched(edited.replace("ours.test", "ours.test\n192.0.2.2 theirs.test"), edited, text))
        .body[0]
        .find("hosts")
    )
    assert [each.words for each in hosts.body] == [["192.0.2.2", "theirs.test"], ["fallthrough"]]
