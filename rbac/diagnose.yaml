# What diagnose.yml needs beside audit.yaml: probe pods, in the namespace of cluster_dns_probe_namespace.
# Whoever may create a pod in kube-system can act as any ServiceAccount there, so a namespace of its own is safer.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: clusterdns-diagnose}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, delete, get]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: clusterdns-diagnose, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: clusterdns-diagnose}
subjects: [{kind: ServiceAccount, name: clusterdns-audit, namespace: kube-system}]
