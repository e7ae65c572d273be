import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.model import directive, parse
from hypothesis import given, settings
from hypothesis import strategies as st

PLAIN = ".:53 {\n    errors\n    health\n    forward . /etc/resolv.conf\n}\n"
AS_TYPED = {
    "plain": PLAIN,
    "tabs": PLAIN.replace("    ", "\t"),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "byte order mark": "\ufeff" + PLAIN,
    "no final newline": PLAIN.rstrip(),
    "comments": "# a\n.:53 { # b\n  errors# c\n\n  # d\n  health # e\n  forward . /etc/resolv.conf\n  # f\n}\n#\n",
    "brace on its own line": PLAIN.replace(" {", "\n{"),
    "quotes": PLAIN.replace("forward .", 'forward "."'),
}
typed = pytest.mark.parametrize("text", AS_TYPED.values(), ids=AS_TYPED)


@typed
def test_a_corefile_means_the_same_however_it_is_typed_and_comes_back_byte_for_byte(text):
    assert parse(text).meaning == parse(PLAIN).meaning
    assert str(parse(text)) == text


@typed
@pytest.mark.parametrize("parent", ["main", "health"])
def test_adding_a_directive_and_removing_it_leaves_no_trace(text, parent):
    corefile, new = parse(text), directive("cache 5", "prefetch 2")
    block = corefile.body[0].find(parent) or corefile.body[0]
    block.insert(new)
    assert parse(str(corefile)).meaning == corefile.meaning
    block.remove(new)
    assert str(corefile) == text


def test_a_new_directive_is_laid_out_like_its_neighbours():
    corefile = parse(".:53 {\r\n\terrors\r\n\t# why\r\n\tready\r\n}")
    corefile.body[0].insert(directive("log"), corefile.body[0].find("ready"))
    corefile.insert(directive("lan:53", "errors"))
    assert str(corefile) == ".:53 {\r\n\terrors\r\n\tlog\r\n\t# why\r\n\tready\r\n}\r\nlan:53 {\r\n\terrors\r\n}\r\n"


def test_a_replaced_directive_keeps_its_place_and_the_comment_above_it():
    corefile = parse(".:53 {\n  # short\n  cache   5\n  loop\n}\n")
    main = corefile.body[0]
    main.replace(main.find("cache"), directive("cache 5"))
    assert "cache   5" in str(corefile)
    main.replace(main.find("cache"), directive("cache 9"))
    assert str(corefile) == ".:53 {\n  # short\n  cache 9\n  loop\n}\n"


def test_quoted_text_and_placeholders_are_words():
    corefile = parse('a.test,\nb.test {\n answer "{{ .Name }} # \\"x\\"\n}" {$PORT} {1}.a\n}\n')
    assert corefile.meaning == (
        (),
        ((("a.test,", "b.test"), ((("answer", '{{ .Name }} # "x"\n}', "{$PORT}", "{1}.a"), ()),)),),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (". {\n health {\n}\n", "never closed in line 1"),
        (". {\n}\n}\n", "nothing opened in line 3"),
        ('. {\n log "x\n}\n', "quote that is never closed in line 2"),
        (". {\n health\n {\n }\n}\n", "belongs to no directive in line 3"),
        ("a { " * 5000, "belongs to no directive in line 1"),
    ],
)
def test_a_broken_corefile_is_refused_with_the_line(text, message):
    with pytest.raises(DnsError, match=message):
        parse(text)


_PIECES = [*'a.{}#,"\\ \t\r\n\ufeff\u2028', " {\n", "}\n"]


@settings(max_examples=1000, derandomize=True)
@given(st.lists(st.sampled_from(_PIECES) | st.characters(), max_size=30).map("".join))
def test_any_text_comes_back_whole_or_is_refused_with_its_line(text):
    try:
        outcome = str(parse(text))
    except DnsError as error:
        line = int(error.cause.removesuffix(".").rpartition(" in line ")[2])
        outcome = text if 1 <= line <= text.count("\n") + 1 else error.cause
    assert outcome == text
