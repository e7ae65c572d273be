{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fullname" . }}
  labels: {{- include "labels" (list . "") | nindent 4 }}
    app.kubernetes.io/version: {{ quote $tag }}
  annotations: {{ toJson .Values.deployment.annotations }}
spec:
  {{- if not .Values.autoscaler.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {{ toJson .Values.rollingUpdate }}
  selector:
    matchLabels: {{- include "selector" (list . "") | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "selector" (list . "") | fromYaml) .Values.podLabels | toJson }}
      {{- /* The ConfigMap's labels hold the chart's version, so every release changes this checksum. */}}
      {{- $checksum := include (print .Template.BasePath "/corefile.tpl") . | sha256sum }}
      annotations: {{ merge (dict "checksum/config" $checksum) .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.name }}
      dnsPolicy: Default
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      {{- range $field := list "affinity" "nodeSelector" "priorityClassName" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- $tolerations := .Values.tolerations }}
      {{- if include "isRke2" . }}
      {{- $tolerations = prepend $tolerations (dict "key" "CriticalAddonsOnly" "operator" "Exists") }}
      {{- end }}
      tolerations: {{ toJson $tolerations }}
      containers:
        - name: coredns
          image: {{ with .Values.global.systemDefaultRegistry }}{{ . }}/{{ end }}{{ .Values.image.repository }}:{{ $tag }}
          imagePullPolicy: IfNotPresent
          args: [-conf, /etc/coredns/Corefile]
          env: {{ toJson .Values.env }}
          resources: {{ toJson .Values.resources }}
          ports:
            {{- range $port := include "ports" . | fromJsonArray }}
            - {name: udp-{{ $port }}, containerPort: {{ $port }}, protocol: UDP}
            - {name: tcp-{{ $port }}, containerPort: {{ $port }}, protocol: TCP}
            {{- end }}
            - {name: tcp-9153, containerPort: 9153, protocol: TCP}
          livenessProbe:
            httpGet: {path: /health, port: 8080, scheme: HTTP}
            {{- toYaml .Values.livenessProbe | nindent 12 }}
          readinessProbe:
            httpGet: {path: /ready, port: 8181, scheme: HTTP}
            {{- toYaml .Values.readinessProbe | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
          volumeMounts:
            - {name: config-volume, mountPath: /etc/coredns}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config-volume
          configMap:
            name: {{ include "fullname" . }}
            items:
              - {key: Corefile, path: Corefile}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
