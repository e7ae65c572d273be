"""Leader election among the servers, on the Lease kube-system/k3s."""

import threading
import time
from datetime import UTC, datetime, timedelta
from typing import NoReturn

from lab.kube import ApiError, Client

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
LEASE_SECONDS = 45
RETRY_SECONDS = 2


def campaign(api: Client, name: str, leading: threading.Event) -> NoReturn:
    """Keeps the event set while this server holds the Lease."""
    while True:
        try:
            holds_lease = _acquire_or_renew(api, name)
        except ApiError:
            holds_lease = False
        if holds_lease:
            leading.set()
        else:
            leading.clear()
        time.sleep(RETRY_SECONDS)


def _acquire_or_renew(api: Client, name: str) -> bool:
    now = datetime.now(UTC)
    renewed = now.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": name, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": renewed}
    lease = api.find(f"{LEASES}/k3s")
    if lease is None:
        api.create(LEASES, {"metadata": {"name": "k3s"}, "spec": spec})
        return True
    expiry = datetime.fromisoformat(lease["spec"]["renewTime"]) + timedelta(seconds=LEASE_SECONDS)
    if lease["spec"]["holderIdentity"] != name and now < expiry:
        return False
    api.replace(f"{LEASES}/k3s", lease | {"spec": spec})
    return True
