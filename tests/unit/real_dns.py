"""The real CoreDNS in a network namespace of its own, beside mock resolvers and a mock of the Kubernetes API."""

import contextlib
import http.client
import http.server
import ipaddress
import json
import socket
import socketserver
import ssl
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import dns.message
import dns.query
import dns.rcode
import dns.rdatatype
import dns.rrset
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from lab.commands import SYSTEM_PATH
from lab.netns import NetworkNamespace
from lab.waiting import wait_for

# By resolver and name: the type and the text of each record. The first resolver is the node's own.
Zones = Mapping[str, Mapping[str, Sequence[tuple[str, str]]]]
# A resolver answers a PTR query for any name that begins so with its own address.
WHO = "who"
_LISTS = {"services": "Service", "endpointslices": "EndpointSlice", "namespaces": "Namespace"}
_SCRIPT = """
set -e
account=/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs none /run
mkdir -p $account /run/etc /run/work
echo dummy > $account/token
cp "$2/api.pem" $account/ca.crt
mount -t overlay overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work /etc
rm -f /etc/resolv.conf
cp -r "$2/etc/." /etc
exec "$1" -conf /etc/coredns/Corefile
"""


def certificate() -> bytes:
    """With its key. It is its own authority."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2099, 1, 1))
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = builder.add_extension(addresses, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return signed.public_bytes(pem) + private


class RealDns:
    """`files` are by their path below /etc/coredns."""

    def __init__(
        self, binary: str, directory: Path, files: Mapping[str, str], objects: list[Any], zones: Zones
    ) -> None:
        self._stack, self._log = contextlib.ExitStack(), directory / "log"
        resolv_conf = {"../resolv.conf": f"nameserver {next(iter(zones))}\n", "../../api.pem": certificate().decode()}
        (directory / "etc/coredns/custom").mkdir(parents=True)
        for path, text in {**files, **resolv_conf}.items():
            (directory / "etc/coredns" / path).write_text(text)
        self._network = NetworkNamespace(directory / "network")
        self._network.create()
        self._stack.callback(self._network.destroy)
        self._network.ip(*(f"address add {address}/32 dev lo" for address in zones))
        for server in self._network.call(lambda: [_api(objects, directory / "api.pem"), *_resolvers(zones)]):
            self._serve(server)
        environment = {"PATH": SYSTEM_PATH, "KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "6443"}
        command = [*self._network.enter, "unshare", "-m", "sh", "-c", _SCRIPT, "sh", binary, directory]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(command, env=environment, stdout=log, stderr=subprocess.STDOUT)
        self._stack.callback(self._process.wait)
        self._stack.callback(self._process.kill)
        # It prints its version once every server block listens.
        wait_for(lambda: "CoreDNS-" in self.log or not self.runs, "CoreDNS to start", 60, 0.02)

    @property
    def runs(self) -> bool:
        return self._process.poll() is None

    @property
    def log(self) -> str:
        return self._log.read_text()

    def close(self) -> None:
        self._stack.close()

    def exchange(self, framed: bytes) -> bytes:
        with self._connect(53) as connection, connection.makefile("rb") as stream:
            connection.sendall(framed)
            return (length := stream.read(2)) + stream.read(int.from_bytes(length))

    def records(self, name: str, kind: str) -> set[str]:
        query = dns.message.make_query(name, kind)
        reply = dns.message.from_wire(self.exchange(query.to_wire(prepend_length=True))[2:])
        return {str(each) for group in reply.answer if group.rdtype == query.question[0].rdtype for each in group}

    def metrics(self) -> str:
        with contextlib.closing(http.client.HTTPConnection("localhost")) as client:
            client.sock = self._connect(9153)
            client.request("GET", "/metrics")
            return client.getresponse().read().decode()

    def _connect(self, port: int) -> socket.socket:
        return self._network.call(lambda: socket.create_connection(("127.0.0.1", port), 10))

    def _serve(self, server: Any) -> None:
        server.daemon_threads, server.block_on_close, server.handle_error = True, False, lambda *_request: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._stack.callback(server.server_close)
        self._stack.callback(server.shutdown)


def _api(objects: list[Any], pem: Path) -> socketserver.BaseServer:
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            # The client then falls back on a list and a watch.
            self.send_response(400 if "sendInitialEvents" in query else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            if "watch=true" in query and "sendInitialEvents" not in query:
                self.rfile.read()
            elif kind := _LISTS.get(path.rpartition("/")[2]):
                items = [each for each in objects if each["kind"] == kind]
                version = path.removeprefix("/apis/").removeprefix("/api/").rpartition("/")[0]
                listed = {"kind": f"{kind}List", "apiVersion": version, "metadata": {"resourceVersion": "1"}}
                self.wfile.write(json.dumps(listed | {"items": items}).encode())
            else:
                self.wfile.write(json.dumps({"major": "1", "minor": "34"} if path == "/version" else {}).encode())

        def log_message(self, *_arguments: Any) -> None:
            pass

    server, context = (
        socketserver.ThreadingTCPServer(("127.0.0.1", 6443), Handler),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
    )
    context.load_cert_chain(pem)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return server


def _resolvers(zones: Zones) -> Iterator[socketserver.BaseServer]:
    def respond(wire: bytes, address: str) -> dns.message.Message:
        reply = dns.message.make_response(dns.message.from_wire(wire))
        name, kind = str(reply.question[0].name).lower(), dns.rdatatype.to_text(reply.question[0].rdtype)
        records = [("PTR", f"{address}.")] if name.startswith(WHO) else zones[address].get(name.rstrip("."), [])
        reply.set_rcode(dns.rcode.NOERROR if records else dns.rcode.NXDOMAIN)
        if texts := [text for each, text in records if each == kind]:
            reply.answer.append(dns.rrset.from_text_list(name, 30, "IN", kind, texts))
        return reply

    class Datagram(socketserver.DatagramRequestHandler):
        def handle(self) -> None:
            self.wfile.write(respond(self.packet, self.server.server_address[0]).to_wire())

    class Stream(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            while length := int.from_bytes(self.rfile.read(2)):
                reply = respond(self.rfile.read(length), self.server.server_address[0])
                self.wfile.write(reply.to_wire(prepend_length=True))

    for address in zones:
        for kind, handler in (socketserver.ThreadingUDPServer, Datagram), (socketserver.ThreadingTCPServer, Stream):
            # CoreDNS listens on the same port of all addresses.
            yield type("Sharing", (kind,), {"allow_reuse_port": True})((address, 53), handler)
