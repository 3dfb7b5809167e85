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

{{- $type := .Values.kafka.auth.type -}}
{{- if not .Values.kafka.tls.enabled }}
  {{- if .Values.kafka.tls.existingSecret }}{{ fail "kafka.tls.existingSecret needs kafka.tls.enabled." }}{{ end }}
  {{- if eq $type "mTLS" }}{{ fail "kafka.auth.type=mTLS needs kafka.tls.enabled." }}{{ end }}
{{- end }}
{{- $uses := dict "existingSecret" (ne $type "none") "username" (not (has $type (list "none" "mTLS"))) -}}
{{- range $role := list "kafka" "topicJob" "filebeat" }}
  {{- $auth := (get $.Values $role).auth }}
  {{- $given := or (eq $role "kafka") $auth.username $auth.existingSecret }}
  {{- range $key, $used := $uses }}
    {{- if and $given $used (not (get $auth $key)) }}
      {{- fail (printf "kafka.auth.type=%s needs %s.auth.%s." $type $role $key) }}
    {{- else if and (not $used) (get $auth $key) }}
      {{- fail (printf "%s.auth.%s is set, but kafka.auth.type=%s does not use it." $role $key $type) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- with .Values.schemaRegistry }}
  {{- if and (not .url) (or .username .existingCaSecret (eq (toString $.Values.settings.sinkFormat) "confluent")) }}
    {{- fail "schemaRegistry.url is needed by settings.sinkFormat=confluent and by the registry's other values." }}
  {{- end }}
  {{- if ne (empty .username) (empty .existingSecret) }}
    {{- fail "schemaRegistry.username and schemaRegistry.existingSecret need each other." }}
  {{- end }}
{{- end }}

{{- /* The workers would refuse these only once they run. A test keeps the list the same as theirs. */}}
{{- $thresholds := list
  "repeats" "episode_seconds" "warm_up_seconds" "load_percent" "critical_load_percent"
  "long_pause_seconds" "critical_pause_seconds" "slow_safepoint_seconds" "full_gc_interval_seconds"
  "full_heap_percent" "leak_growth_percent" "leak_warning_seconds" "leak_critical_seconds"
  "promotion_percent" "stalled_percent" "starved_cpu_percent" "oversized_heap_percent"
  "hung_seconds" "silent_seconds" "outlier_ratio" "outlier_percent" "restart_seconds"
  "trouble_seconds" }}
{{- $load := float64 .Values.alerts.thresholds.loadCriticalPercent }}
{{- $leak := float64 .Values.alerts.thresholds.heapExhaustionCriticalSeconds }}
{{- $why := "or a page would clear when its JVM dies." }}
{{- range splitList "," (.Values.settings.thresholds | default "") }}
  {{- $pair := splitn "=" 2 . }}
  {{- $name := trim $pair._0 }}
  {{- $number := $pair._1 | default "" | trim | float64 }}
  {{- if not (trim .) }}
  {{- else if not (has $name $thresholds) }}
    {{- fail (printf "settings.thresholds has the unknown name %q. Use one of: %s." $name (join ", " $thresholds)) }}
  {{- else if not (and (gt $number 0.0) (lt $number 1e12)) }}
    {{- fail (printf "settings.thresholds needs a number above 0 for %s, as in %s=0.5." $name $name) }}
  {{- else if and (has $name (list "load_percent" "critical_load_percent")) (gt $number $load) }}
    {{- fail (printf "settings.thresholds needs %s at most alerts.thresholds.loadCriticalPercent, %v, %s" $name $load $why) }}
  {{- else if and (eq $name "leak_critical_seconds") (lt $number $leak) }}
    {{- fail (printf "settings.thresholds needs %s at least alerts.thresholds.heapExhaustionCriticalSeconds, %v, %s" $name $leak $why) }}
  {{- end }}
{{- end }}

{{- /* The same goes for the rest of this file. */}}
{{- $fields := list
  "message" "offset" "time" "app" "role" "env" "host" "jvm" "cpus" "variant" "jvm_flags"
  "is_default" "filtered" "pod" "container" "container_id" "stream" "path" "fingerprint" "device"
  "inode" }}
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

{{- range .Values.kafka.brokers }}
  {{- $port := splitList ":" . | last | atoi }}
  {{- if or (lt $port 1) (gt $port 65535) }}{{ fail (printf "kafka.brokers has the port %d. Use 1 to 65535." $port) }}{{ end }}
{{- end }}
