---
# A stand-in for the CoreDNS project's chart: the keys that an export writes, with that chart's defaults.
# Chart.yaml is written for each release, in program.py.
image:
  repository: ""
  tag: ""
replicaCount: 1
rollingUpdate: {maxUnavailable: 1, maxSurge: 25%}
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: 100m, memory: 128Mi}
livenessProbe: {initialDelaySeconds: 60, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 5, successThreshold: 1}
readinessProbe: {initialDelaySeconds: 30, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 1, successThreshold: 1}
terminationGracePeriodSeconds: 30
priorityClassName: ""
affinity: {}
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}
deployment: {annotations: {}}
env: []
extraVolumes: []
extraVolumeMounts: []
extraSecrets: []
extraConfig: {}
# Only a chart of the name rke2-coredns reads these.
global: {systemDefaultRegistry: "", clusterDomain: cluster.local}
podDisruptionBudget: {}
fullnameOverride: ""
k8sAppLabelOverride: ""
serviceAccount: {create: false, name: default}
# Takes clusterIP, clusterIPs, ipFamilyPolicy and trafficDistribution.
service: {}
# The Service leads from port 53 to that of the first, as the real chart does with servicePort: 53.
servers:
  - zones: [{zone: .}]
    port: 53
    plugins:
      - name: errors
      - {name: health, configBlock: lameduck 10s}
      - name: ready
      - name: kubernetes
        parameters: cluster.local in-addr.arpa ip6.arpa
        configBlock: |-
          pods insecure
          fallthrough in-addr.arpa ip6.arpa
          ttl 30
      - {name: prometheus, parameters: "0.0.0.0:9153"}
      - {name: forward, parameters: . /etc/resolv.conf}
      - {name: cache, parameters: 30}
      - name: loop
      - name: reload
      - name: loadbalance
autoscaler:
  enabled: false
  image: ""
  coresPerReplica: 256
  nodesPerReplica: 16
  min: 0
  max: 0
  includeUnschedulableNodes: false
  preventSinglePointFailure: true
  tolerations: []
