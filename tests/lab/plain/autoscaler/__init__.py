"""A stand-in for cluster-proportional-autoscaler. Its pod only sleeps; a service on the hub acts for that pod."""

PROGRAM = "/cluster-proportional-autoscaler"
IMAGE = "registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.9.0"
SCRIPT = '#!/bin/sh\ntrap "exit 0" TERM\nsleep 2147483647 &\nwait\n'
POLL_SECONDS = 10

# On the hub.
KUBECONFIG = "/etc/kubernetes/autoscaler.conf"
POLL_LOG = "/var/log/autoscaler-polls.log"
