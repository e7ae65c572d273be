"""A server's port 6443, relayed to the lab's one API server. It closes with the process that opened it."""

import contextlib
import socket
import sys
import threading

PORT = 6443


def open_to(api_host: str) -> None:
    listener = socket.create_server(("::", PORT), family=socket.AF_INET6, dualstack_ipv6=True)
    threading.Thread(target=_accept, args=[listener, api_host], daemon=True).start()


def _accept(listener: socket.socket, api_host: str) -> None:
    while True:
        client, _ = listener.accept()
        threading.Thread(target=_relay, args=[client, api_host], daemon=True).start()


def _relay(client: socket.socket, api_host: str) -> None:
    with contextlib.suppress(OSError), client, socket.create_connection((api_host, PORT)) as api:
        requests = threading.Thread(target=_copy, args=[client, api], daemon=True)
        requests.start()
        _copy(api, client)
        requests.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(65536):
            sink.sendall(chunk)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    open_to(sys.argv[1])
    threading.Event().wait()
