"""Names of what the collection keeps in a cluster and on its servers. Later releases must go on reading them."""

from __future__ import annotations

from .objects import Ref

NAMESPACE = "kube-system"
CONTAINER = "coredns"
POD_PATH = ("spec", "template", "spec")
TOLERATIONS_PATH = [*POD_PATH, "tolerations"]
ROLLING_PATH = ["spec", "strategy", "rollingUpdate"]
CONTAINER_PATH = (*POD_PATH, "containers", {"name": CONTAINER})

SERVICE_ACCOUNT = Ref("ServiceAccount", "coredns", NAMESPACE)
CLUSTER_ROLE = Ref("ClusterRole", "system:coredns")
ROLE_BINDING = Ref("ClusterRoleBinding", "system:coredns")
CONFIG_MAP = Ref("ConfigMap", "coredns", NAMESPACE)
DEPLOYMENT = Ref("Deployment", "coredns", NAMESPACE)
SERVICE = Ref("Service", "kube-dns", NAMESPACE)
BUDGET = Ref("PodDisruptionBudget", "coredns-ha", NAMESPACE)
DAEMON_SET = Ref("DaemonSet", "coredns", NAMESPACE)

ACCESS = (SERVICE_ACCOUNT, CLUSTER_ROLE, ROLE_BINDING)
STOCK = (*ACCESS, CONFIG_MAP, DEPLOYMENT, SERVICE)
MANAGED = (*STOCK, BUDGET, DAEMON_SET)

# Made through the API alone, on every distribution.
AUTOSCALER = Ref("HorizontalPodAutoscaler", "coredns-ha", NAMESPACE)
SERVICE_MONITOR = Ref("ServiceMonitor", "coredns-ha", NAMESPACE)
ALERT_RULES = Ref("PrometheusRule", "coredns-ha", NAMESPACE)
MONITORING = (SERVICE_MONITOR, ALERT_RULES)
EXTRAS = (AUTOSCALER, *MONITORING)

POLICY_KINDS = ("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding")
POLICY_APIS = ("admissionregistration.k8s.io/v1", "admissionregistration.k8s.io/v1beta1")

BACKUP = Ref("ConfigMap", "coredns-ha-backup", NAMESPACE)
UNDO = Ref("ConfigMap", "coredns-ha-undo", NAMESPACE)
LOCK = Ref("Lease", "coredns-ha", NAMESPACE)
RECORDS = (BACKUP, UNDO, LOCK)
# How the names of the objects that we add begin, but for the DaemonSet's.
OUR_NAME = "coredns-ha"

POD_LABELS = {"k8s-app": "kube-dns"}
OBJECT_LABELS = {**POD_LABELS, "kubernetes.io/name": "CoreDNS"}
POD_SELECTOR = "k8s-app=kube-dns"
REVISION_LABEL = "pod-template-hash"
SAME_NODE = "PreferSameNode"

FIELD_MANAGER = "clusterdns.coredns"
PREFIX = "clusterdns.coredns/"
FORMAT = "1"
# A k3s manifest with an operator's changes has this format, since a reader of format 1 would drop them.
CARRYING_FORMAT = "2"
# The record of edits has this format, since a reader of format 2 would not find its annex or the installer's values.
RECORD_FORMAT = "3"
FORMAT_ANNOTATION = PREFIX + "format"
COREFILE_PATH = ["data", "Corefile"]
COREFILE_ANNOTATION = PREFIX + "corefile-sha256"
COREFILE_CHECKSUM = ("spec", "template", "metadata", "annotations", COREFILE_ANNOTATION)
CHANGES_ANNOTATION = PREFIX + "changes"
# On an object that a policy holds, which does so only while this is there.
HOLD_ANNOTATION = PREFIX + "held-by"
# A policy's notes of the installer's last write, and of the count in it.
STATED_ANNOTATION = PREFIX + "stated"
STATED_COUNT_ANNOTATION = PREFIX + "installers-count"
# On the ConfigMap with what the record needs beside its annotation.
ANNEX_LABEL = PREFIX + "record"
# On the ConfigMaps with the variables of the last changes.
REVISIONS_LABEL = PREFIX + "revision"
IMAGE_ANNOTATION = PREFIX + "image"
SPREAD_COUNT_ANNOTATION = PREFIX + "spread-replicas"
NODE_NAMES_ANNOTATION = PREFIX + "node-names"
REFRESH_ANNOTATION = PREFIX + "refreshed-at"
# On a workload whose rollout is held back, with the real values of the fields that hold it.
PACED_ANNOTATION = PREFIX + "paced"
PROCESS_ANNOTATION = PREFIX + "process"
RESTART_MARK = ("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
# A memory limit that a run has chosen or kept with no variable. Later runs do not go below it.
RAISED_LIMIT = ("spec", "template", "metadata", "annotations", PREFIX + "memory-limit")
MODE_LABEL = PREFIX + "mode"
PER_NODE = "per-node"
# The readiness gate that keeps the canary out of the Service.
GATE = PREFIX + "serving"

# Marks what exists only during a run, so that the next run finds what a killed one left.
TEMPORARY_LABEL = PREFIX + "temporary"
CANARY = "canary"
PROBE = "probe"
MARK = "mark"
RETIRING = "retiring"
# A drill's pods may watch a run, which leaves them alone.
DRILL = "drill"

FILE_MARK = "# Managed by clusterdns.coredns."
FILE_HEADER = f"{FILE_MARK} Edits are overwritten; the restore playbook removes this file.\n"
