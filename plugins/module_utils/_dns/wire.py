"""Just enough of the DNS wire format for a probe. Nodes have only Python's standard library."""

from __future__ import annotations

import secrets
import socket
import struct
from collections.abc import Sequence
from typing import NamedTuple

TYPES = {"A": 1, "NS": 2, "CNAME": 5, "SOA": 6, "PTR": 12, "MX": 15, "TXT": 16, "AAAA": 28, "SRV": 33, "NSEC3": 50}
_RCODES = ("NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED")
_HEADER = struct.Struct("!6H")
_RECORD = struct.Struct("!HHIH")
_RECURSION_DESIRED, _TRUNCATED, _RESPONSE = 0x0100, 0x0200, 0x8000


class Reply(NamedTuple):
    rcode: str
    answers: list[str]
    truncated: bool = False
    # The names to which CNAME records lead.
    aliases: Sequence[str] = ()
    size: int = 0


def encode_query(name: str, record_type: str) -> bytes:
    labels = name.removesuffix(".").encode("idna").split(b".") if name != "." else []
    question = b"".join(bytes([len(label)]) + label for label in labels) + b"\0"
    if not name or len(question) > 255:
        raise ValueError("a name has 1 to 253 characters")
    header = _HEADER.pack(secrets.randbits(16), _RECURSION_DESIRED, 1, 0, 0, 0)
    return header + question + struct.pack("!HH", TYPES[record_type], 1)


def decode_reply(query: bytes, message: bytes) -> Reply:
    """The records that answer the query. Raises ValueError for anything that is no reply to it."""
    try:
        _identifier, flags, questions, answer_count, _authority, _additional = _HEADER.unpack_from(message)
        if message[:2] != query[:2] or not flags & _RESPONSE:
            raise ValueError("the reply does not match the query")
        offset = _HEADER.size
        for _question in range(questions):
            offset = _name_at(message, offset)[1] + 4
        answers, aliases = [], []
        for _answer in range(0 if flags & _TRUNCATED else answer_count):
            offset = _name_at(message, offset)[1]
            kind, _class, _ttl, length = _RECORD.unpack_from(message, offset)
            offset += _RECORD.size
            if kind == int.from_bytes(query[-4:-2], "big"):
                answers.append(_record_text(message, kind, offset, length))
            elif kind == TYPES["CNAME"]:
                aliases.append(_name_at(message, offset)[0])
            offset += length
    except (struct.error, IndexError) as error:
        raise ValueError("the reply is cut short") from error
    rcode = flags & 0xF
    rcode_name = _RCODES[rcode] if rcode < len(_RCODES) else f"RCODE{rcode}"
    return Reply(rcode_name, answers, bool(flags & _TRUNCATED), tuple(aliases), len(message))


def _name_at(message: bytes, offset: int) -> tuple[str, int]:
    labels: list[str] = []
    end = 0
    for _step in range(256):
        length = message[offset]
        if length == 0:
            return ".".join(labels) + ".", end or offset + 1
        if length >= 0xC0:
            end = end or offset + 2
            offset = (length & 0x3F) << 8 | message[offset + 1]
        else:
            labels.append(message[offset + 1 : offset + 1 + length].decode("ascii", "replace").lower())
            offset += 1 + length
    raise ValueError("a name in the reply never ends")


def _record_text(message: bytes, kind: int, offset: int, length: int) -> str:
    data = message[offset : offset + length]
    if kind in (TYPES["A"], TYPES["AAAA"]):
        return socket.inet_ntop(socket.AF_INET if kind == TYPES["A"] else socket.AF_INET6, data)
    if kind == TYPES["SRV"]:
        return f"{_name_at(message, offset + 6)[0]}:{int.from_bytes(data[4:6], 'big')}"
    if kind == TYPES["MX"]:
        return _name_at(message, offset + 2)[0]
    if kind == TYPES["TXT"]:
        pieces = []
        while data:
            pieces.append(data[1 : 1 + data[0]])
            data = data[1 + data[0] :]
        return b"".join(pieces).decode("utf-8", "replace")
    return data.hex() if kind == TYPES["NSEC3"] else _name_at(message, offset)[0]
