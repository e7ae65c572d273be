import dns.flags
import dns.message
import dns.rrset
import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.wire import decode_reply, encode_query

QUERY = encode_query("a.test", "A")


def reply(query, *records):
    message = dns.message.make_response(dns.message.from_wire(query))
    message.answer = [dns.rrset.from_text("a.test.", 5, "IN", kind, text) for kind, text in records]
    return message.to_wire()


@pytest.mark.parametrize(
    ("name", "read"), [("a.test", "a.test."), ("_dns._udp.a.test.", "_dns._udp.a.test."), (".", ".")]
)
def test_another_implementation_reads_our_query(name, read):
    message = dns.message.from_wire(encode_query(name, "SRV"))
    assert message.question[0].to_text() == f"{read} IN SRV"
    assert message.flags == dns.flags.RD


@pytest.mark.parametrize(
    ("kind", "record", "text"),
    [
        ("A", "192.0.2.1", "192.0.2.1"),
        ("AAAA", "2001:db8::1", "2001:db8::1"),
        ("PTR", "b.a.test.", "b.a.test."),
        ("SRV", "0 100 53 b.a.test.", "b.a.test.:53"),
        ("TXT", '"one" "two"', "onetwo"),
    ],
)
def test_records_are_read_past_an_alias(kind, record, text):
    query = encode_query("a.test", kind)
    found = decode_reply(query, reply(query, ("CNAME", "c.a.test."), (kind, record)))
    assert found[:4] == ("NOERROR", [text], False, ("c.a.test.",))


def test_a_reply_cut_at_any_byte_is_no_answer():
    whole = reply(QUERY, ("A", "192.0.2.1"))
    for length in range(len(whole)):
        with pytest.raises(ValueError, match=r"cut short|length"):
            decode_reply(QUERY, whole[:length])


@pytest.mark.parametrize("message", [QUERY, bytes([QUERY[0] ^ 1]) + reply(QUERY)[1:]], ids=["echo", "other id"])
def test_what_does_not_reply_to_our_query_is_no_answer(message):
    with pytest.raises(ValueError, match="does not match"):
        decode_reply(QUERY, message)


def test_a_name_that_points_at_itself_does_not_hang_the_probe():
    with pytest.raises(ValueError, match="never ends"):
        decode_reply(QUERY, reply(QUERY)[:12] + b"\xc0\x0c")
