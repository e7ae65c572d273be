{{- if and .Values.hpa.enabled (not .Values.autoscaler.enabled) }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "fullname" . }}
  labels: {{- include "labels" (list . "") | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "fullname" . }}}
  {{- omit .Values.hpa "enabled" | toYaml | nindent 2 }}
{{- end }}
