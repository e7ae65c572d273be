{{- with .Values.podDisruptionBudget }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "fullname" $ }}
  labels: {{- include "labels" (list $ "") | nindent 4 }}
spec:
  {{- if not .selector }}
  selector:
    matchLabels: {{- include "selector" (list $ "") | nindent 6 }}
  {{- end }}
  {{- toYaml . | nindent 2 }}
{{- end }}
