{{- /* Refuses values that are wrong only together, or in a part. values.schema.json checks the rest. */ -}}
{{- $partitions := int .Values.settings.partitions -}}
{{- $idle := printf "is more than settings.partitions, %d: the other workers would be idle." $partitions -}}
{{- if .Values.keda.enabled }}
  {{- $most := int .Values.keda.maxReplicas | default $partitions }}
  {{- if gt $most $partitions }}{{ fail (print "keda.maxReplicas " $idle) }}{{ end }}
  {{- if gt (int .Values.keda.minReplicas) $most }}
    {{- fail (printf "keda.minReplicas is more than the most workers, %d." $most) }}
  {{- end }}
{{- else if gt (int .Values.replicas) $partitions }}
  {{- fail (print "replicas " $idle) }}
{{- end }}

{{- include "gcstream.checkLogins" . }}

{{- with .Values.schemaRegistry }}
  {{- if and (not .url) (or .username .existingCaSecret (eq (toString $.Values.settings.sinkFormat) "confluent")) }}
    {{- fail "schemaRegistry.url is needed by settings.sinkFormat=confluent and by the registry's other values." }}
  {{- end }}
  {{- if ne (empty .username) (empty .existingSecret) }}
    {{- fail "schemaRegistry.username and schemaRegistry.existingSecret need each other." }}
  {{- end }}
{{- end }}

{{- /* The workers would refuse the rest only once they run. Tests keep the lists the same as theirs. */}}
{{- range splitList "," (include "gcstream.thresholds" .Values) }}
  {{- if trim . }}
    {{- $pair := splitn "=" 2 . }}
    {{- include "gcstream.checkThreshold" (list "settings.thresholds" (trim $pair._0) ($pair._1 | default "")) }}
  {{- end }}
{{- end }}
{{- include "gcstream.checkPolicy" . }}

{{- $fields := list
  "message" "offset" "time" "app" "role" "env" "namespace" "host" "jvm" "cpus" "variant" "app_version"
  "image" "jvm_flags" "is_default" "filtered" "pod" "container" "container_id" "stream" "path"
  "log_name" "in_order" "fingerprint" "device" "inode" }}
{{- with .Values.settings.fields }}
  {{- range splitList "," . }}
    {{- $pair := splitn "=" 2 . }}
    {{- if not (and (has (trim $pair._0) $fields) ($pair._1 | default "" | trim)) }}
      {{- fail (printf "settings.fields has %q. Write NAME=PATH, with a name of: %s." . (join ", " $fields)) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range list
  "chunks" "deltas" "feeds-changelog" "windows-changelog" "events" "windows" "jvms" "samples"
  "stacks" "findings" "experiments" "dead-letters" }}
  {{- if eq (include "gcstream.logsTopic" $) (printf "%s-%s" $.Values.settings.namespace .) }}
    {{- fail "settings.logsTopic is a topic that the workers write, so it can't be their input." }}
  {{- end }}
{{- end }}

{{- range $section := list "kafka" "filebeat" }}
  {{- range (get $.Values $section).brokers }}
    {{- $port := splitList ":" . | last | atoi }}
    {{- if or (lt $port 1) (gt $port 65535) }}{{ fail (printf "%s.brokers has the port %d. Use 1 to 65535." $section $port) }}{{ end }}
  {{- end }}
{{- end }}
