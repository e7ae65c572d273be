# What audit.yml and status.yml need, for the ServiceAccount kube-system/clusterdns-audit. It can change nothing.
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: clusterdns-audit, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: clusterdns-audit}
rules:
  # The placement, the size that the memory limit must fit, and the records that the replicas must know.
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
  - {apiGroups: [""], resources: [services], verbs: [get, list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  # A DNS chart in another namespace.
  - {apiGroups: [apps], resources: [daemonsets, deployments], verbs: [list]}
  # Whether pods are kept from DNS.
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list]}
  # Whether CoreDNS may read what it serves.
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], verbs: [list]}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles]
    resourceNames: ["system:coredns"]
    verbs: [get]
  # Whether an autoscaler has metrics, and whether the settings are held.
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], resourceNames: [v1beta1.metrics.k8s.io], verbs: [get]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: clusterdns-audit}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: clusterdns-audit}
subjects: [{kind: ServiceAccount, name: clusterdns-audit, namespace: kube-system}]
---
# This one is bound in kube-system alone. If DNS runs in another namespace, bind it there too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: clusterdns-audit-namespace}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [coredns], verbs: [get]}
  - {apiGroups: [apps], resources: [daemonsets, deployments], verbs: [get]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
  - {apiGroups: [k3s.cattle.io], resources: [addons], verbs: [list]}
  - {apiGroups: [monitoring.coreos.com], resources: [prometheusrules, servicemonitors], resourceNames: [coredns-ha], verbs: [get]}
  # Why a replica is not ready, its errors, its counters and its answers.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: clusterdns-audit, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: clusterdns-audit-namespace}
subjects: [{kind: ServiceAccount, name: clusterdns-audit, namespace: kube-system}]
