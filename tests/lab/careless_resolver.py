"""A mock resolver that never truncates, as some routers do. Its one name has too many addresses for UDP."""

import socketserver
import sys
import threading

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

LARGE_NAME = "many.example"
ADDRESSES = [f"198.51.100.{number}" for number in range(1, 151)]


def _reply_to(wire: bytes) -> dns.message.Message:
    reply = dns.message.make_response(dns.message.from_wire(wire))
    question = reply.question[0]
    if str(question.name) != f"{LARGE_NAME}.":
        reply.set_rcode(dns.rcode.NXDOMAIN)
    elif question.rdtype == dns.rdatatype.A:
        reply.answer.append(dns.rrset.from_text_list(question.name, 30, "IN", "A", ADDRESSES))
    return reply


class _Datagram(socketserver.DatagramRequestHandler):
    def handle(self) -> None:
        self.wfile.write(_reply_to(self.rfile.read()).to_wire(max_size=65535))


class _Stream(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        while length := int.from_bytes(self.rfile.read(2)):
            self.wfile.write(_reply_to(self.rfile.read(length)).to_wire(max_size=65535, prepend_length=True))


if __name__ == "__main__":
    socketserver.TCPServer.allow_reuse_address = True
    socketserver.TCPServer.request_queue_size = 128
    threading.Thread(target=socketserver.ThreadingTCPServer((sys.argv[1], 53), _Stream).serve_forever).start()
    socketserver.UDPServer((sys.argv[1], 53), _Datagram).serve_forever()
