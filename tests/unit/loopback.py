"""A small Kubernetes API with TLS, and proxies to put before it. All listen on the loopback address."""

import base64
import contextlib
import hashlib
import json
import select
import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from lab.pki import Authority

_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # From RFC 6455.
_BINARY_FRAME = 0x82


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler: type[socketserver.BaseRequestHandler], scheme: str) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.url = f"{scheme}://127.0.0.1:{self.port}"
        # Of an API, each request's path and headers. Of a proxy, each connection's port.
        self.seen: list[Any] = []
        # The only ports to which a proxy connects.
        self.allowed: set[int] = set()
        self.tls: ssl.SSLContext | None = None

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return connection, address

    def handle_error(self, *_arguments: object) -> None:
        """Clients hang up on purpose here."""


@contextlib.contextmanager
def running(server: Server) -> Iterator[Server]:
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


def api(authority: Authority, directory: Path) -> Server:
    """Its pods send back what they get."""
    path = directory / "server.pem"
    path.write_text(authority.issue("api", hosts=["127.0.0.1", "kubernetes"]).pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    context.load_verify_locations(cadata=authority.certificate)
    context.verify_mode = ssl.CERT_OPTIONAL
    server = Server(_Api, "https")
    server.tls = context
    return server


def http_proxy() -> Server:
    return Server(_HttpProxy, "http")


def socks_proxy() -> Server:
    return Server(_SocksProxy, "socks5")


class _Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        self.server.seen.append((url.path, self.headers))
        if not (self.headers["authorization"] or self.connection.getpeercert()):
            self.send_error(401)
        elif url.path.endswith("/portforward"):
            self._echo(int(parse_qs(url.query)["ports"][0]))
        else:
            body = json.dumps({"kind": "Any", "gitVersion": "v1.34.3", "groups": []}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def _echo(self, port: int) -> None:
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + _WEBSOCKET_GUID).encode()).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.end_headers()
        self.close_connection = True
        for channel in b"\0", b"\1":
            self._send_frame(channel + port.to_bytes(2, "little"))
        while (head := self.rfile.read(6)) and head[0] == _BINARY_FRAME:
            masked = self.rfile.read(head[1] & 0x7F)
            self._send_frame(bytes(byte ^ head[2 + index % 4] for index, byte in enumerate(masked)))

    def _send_frame(self, data: bytes) -> None:
        self.wfile.write(bytes([_BINARY_FRAME, len(data)]) + data)

    def log_message(self, *_arguments: object) -> None:
        pass


class _HttpProxy(BaseHTTPRequestHandler):
    server: Server

    def do_CONNECT(self) -> None:
        port = int(self.path.rpartition(":")[2])
        if port in self.server.allowed:
            _relay(self.server, self.connection, port, b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            self.send_error(407)

    def log_message(self, *_arguments: object) -> None:
        pass


class _SocksProxy(socketserver.BaseRequestHandler):
    server: Server

    def handle(self) -> None:
        if self.request.recv(4096).startswith(b"\5"):
            self.request.sendall(b"\5\0")
            port = int.from_bytes(self.request.recv(4096)[-2:], "big")
            if port in self.server.allowed:
                _relay(self.server, self.request, port, b"\5\0\0\1" + bytes(6))


def _relay(proxy: Server, client: socket.socket, port: int, greeting: bytes) -> None:
    proxy.seen.append(port)
    with socket.create_connection(("127.0.0.1", port)) as target:
        client.sendall(greeting)
        other = {client: target, target: client}
        while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
            other[source].sendall(data)
