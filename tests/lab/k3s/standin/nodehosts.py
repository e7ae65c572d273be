"""Keeps the nodes' names in the NodeHosts key of ConfigMap kube-system/coredns."""

import logging
import threading
import time

from lab.k3s.standin import leader
from lab.kube import SYSTEM, ApiError, Client, Object

NODES = "/api/v1/nodes"
CONFIG_MAP = f"{SYSTEM}/configmaps/coredns"
WATCH_SECONDS = 30


def run(api: Client, name: str, writes: bool) -> None:
    """A server that disables coredns still competes for the lead, and while it has it nobody writes."""
    leading = threading.Event()
    threading.Thread(target=leader.campaign, args=[api, name, leading], daemon=True).start()
    while writes and leading.wait():
        try:
            _follow_nodes(api, leading)
        except ApiError as error:
            logging.warning("Cannot update NodeHosts: %s", error)
            time.sleep(1)


def _follow_nodes(api: Client, leading: threading.Event) -> None:
    """Reacts to Node events only: a key that someone removes stays away until the next one."""
    listing = api.get(NODES)
    version = listing["metadata"]["resourceVersion"]
    _write(api, listing["items"], removed=False)
    while leading.is_set():
        for event in api.watch(NODES, version, WATCH_SECONDS):
            if event["type"] == "ERROR" or not leading.is_set():
                return
            version = event["object"]["metadata"]["resourceVersion"]
            _write(api, [event["object"]], removed=event["type"] == "DELETED")


def _write(api: Client, nodes: list[Object], removed: bool) -> None:
    config_map = api.find(CONFIG_MAP)
    if config_map is None:
        return
    before = hosts = config_map.get("data", {}).get("NodeHosts", "")
    for node in nodes:
        hosts = updated_hosts(hosts, node, removed)
    if hosts != before:
        config_map.setdefault("data", {})["NodeHosts"] = hosts
        api.replace(CONFIG_MAP, config_map)


def updated_hosts(hosts: str, node: Object, removed: bool) -> str:
    """Replaces the lines of one node, and keeps all others."""
    name, addresses = node["metadata"]["name"], node.get("status", {}).get("addresses", [])
    names = " ".join(dict.fromkeys([name, *(entry["address"] for entry in addresses if entry["type"] == "Hostname")]))
    wanted = [f"{entry['address']} {names}" for entry in addresses if entry["type"] == "InternalIP" and not removed]
    lines = [line for line in hosts.splitlines() if len(line.split()) >= 2]
    own = [line for line in lines if line.split()[1] == name]
    if sorted(own) == sorted(wanted):
        return hosts
    return "".join(f"{line}\n" for line in sorted([line for line in lines if line not in own] + wanted))
