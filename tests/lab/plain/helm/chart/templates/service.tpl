apiVersion: v1
kind: Service
metadata:
  name: {{ include "fullname" . }}
  labels: {{- include "labels" (list . "") | nindent 4 }}
spec:
  type: ClusterIP
  selector: {{- include "selector" (list . "") | nindent 4 }}
  ports:
    {{- $port := (first .Values.servers).port }}
    - {name: udp-{{ $port }}, port: 53, targetPort: {{ $port }}, protocol: UDP}
    - {name: tcp-{{ $port }}, port: 53, targetPort: {{ $port }}, protocol: TCP}
  {{- range $field := list "clusterIP" "clusterIPs" "ipFamilyPolicy" "trafficDistribution" }}
  {{- with get $.Values.service $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
