{{- define "fullname" -}}
{{ .Values.fullnameOverride | default (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- end }}

{{- define "isRke2" -}}
{{ if eq .Chart.Name "rke2-coredns" }}true{{ end }}
{{- end }}

{{- /* These two take a list: the chart's context, and a suffix that is empty for CoreDNS itself. */}}
{{- define "selector" -}}
{{- $chart := first . -}}
app.kubernetes.io/instance: {{ $chart.Release.Name }}
app.kubernetes.io/name: {{ $chart.Chart.Name }}{{ last . }}
k8s-app: {{ $chart.Values.k8sAppLabelOverride | default $chart.Chart.Name }}{{ last . }}
{{- end }}

{{- define "labels" -}}
{{- $chart := first . -}}
{{ include "selector" . }}
app.kubernetes.io/managed-by: {{ $chart.Release.Service }}
helm.sh/chart: {{ $chart.Chart.Name }}-{{ $chart.Chart.Version }}
kubernetes.io/cluster-service: "true"
kubernetes.io/name: CoreDNS
{{- end }}

{{- define "ports" -}}
{{- $ports := list }}
{{- range .Values.servers }}{{ $ports = append $ports .port }}{{ end }}
{{- uniq $ports | toJson }}
{{- end }}
