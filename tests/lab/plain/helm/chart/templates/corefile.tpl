apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "fullname" . }}
  labels: {{- include "labels" (list . "") | nindent 4 }}
data:
  Corefile: |-
    {{- range $name, $rest := .Values.extraConfig }}
    {{ $name }} {{ $rest.parameters }}
    {{- end }}
    {{- range .Values.servers }}
    {{- $zones := list }}
    {{- range .zones }}{{ $zones = append $zones (print (.scheme | default "") .zone) }}{{ end }}
    {{ join " " $zones | default "." }}:{{ .port }} {
      {{- range .plugins }}
        {{- $addsDomain := and (include "isRke2" $) (eq .name "kubernetes") }}
        {{ .name }}{{ with .parameters }} {{ if $addsDomain }}{{ $.Values.global.clusterDomain }} {{ end }}{{ . }}{{ end }}
        {{- with .configBlock }} { {{- nindent 12 . }}
        }
        {{- end }}
      {{- end }}
    }
    {{- end }}
