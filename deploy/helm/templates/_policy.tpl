{{/* Checks of what a worker would refuse at its start. Tests keep the lists the same as its own. */}}

{{- define "gcstream.number" -}}
[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?
{{- end }}

{{/* Takes (list WHERE NAME VALUE). */}}
{{- define "gcstream.checkThreshold" -}}
{{- $names := list
  "repeats" "episode_seconds" "warm_up_seconds" "load_percent" "critical_load_percent"
  "long_pause_seconds" "critical_pause_seconds" "slow_safepoint_seconds" "full_gc_interval_seconds"
  "full_heap_percent" "leak_growth_percent" "leak_warning_seconds" "leak_alert_seconds"
  "leak_critical_seconds" "promotion_percent" "stalled_percent" "starved_cpu_percent"
  "oversized_heap_percent" "hung_seconds" "silent_seconds" "clock_skew_seconds" "outlier_ratio"
  "outlier_percent" "restart_seconds" "trouble_seconds" "min_observed_seconds" "widespread_jvms"
  "bad_host_apps" "spread_seconds" }}
{{- $name := index . 1 }}
{{- if not (has $name $names) }}
  {{- fail (printf "%s has the unknown name %q. Use one of: %s." (first .) $name (join ", " $names)) }}
{{- end }}
{{- $text := last . | toString | trim }}
{{- $number := float64 $text }}
{{- $is_number := regexMatch (printf "^%s$" (include "gcstream.number" .)) $text }}
{{- $may_be_zero := has $name (list "spread_seconds" "min_observed_seconds" "warm_up_seconds") }}
{{- if not (and $is_number (lt $number 1e12) (or (gt $number 0.0) (and $may_be_zero (eq $number 0.0)))) }}
  {{- fail (printf "%s needs a number above 0 for %s, such as 0.5." (first .) $name) }}
{{- end }}
{{- end }}

{{- define "gcstream.checkPolicy" -}}
{{- $codes := list
  "memory-leak" "direct-memory-growth" "heap-exhausted" "out-of-memory" "oversized-heap"
  "metaspace-pressure" "code-cache-full" "premature-promotion" "humongous-allocation" "long-pause"
  "long-stop" "slow-safepoint" "high-gc-load" "frequent-full-gc" "explicit-gc"
  "reference-processing" "gclocker-starvation" "evacuation-failure" "promotion-failure"
  "concurrent-mode-failure" "degenerated-gc" "allocation-stall" "swapping" "cpu-starvation"
  "hung-in-gc" "silent-jvm" "clock-skew" "objective-missed" "missing-events" "mixed-log"
  "unreadable-log" "outlier-jvm" "bad-host" "restart-loop" "inconsistent-jstat" }}
{{- $fields := list
  "observed_seconds" "pause_count" "full_count" "pause_total_seconds" "pause_min_seconds"
  "pause_max_seconds" "allocated_bytes" "promoted_bytes" "heap_after_max_bytes"
  "concurrent_cpu_seconds" "safepoint_count" "safepoint_total_seconds" "stall_count" "stall_seconds"
  "process_cpu_seconds" "io_read_bytes" "io_written_bytes" "heap_used_max_bytes"
  "heap_committed_max_bytes" "heap_limit_bytes" "heap_used_max_percent" "non_heap_used_max_bytes"
  "rss_max_bytes" "threads_max" "live_max_bytes" "live_count" "pause_p50_seconds" "pause_p90_seconds"
  "pause_p99_seconds" "pause_p999_seconds" "gc_seq_load" "gc_conc_load" "gc_tot_load" }}
{{- $objective := printf `^\s*\w+\s*([<>]=?|[=!]=)\s*%s\s*$` (include "gcstream.number" .) }}
{{- range $n, $rule := (.Values.policy).rules }}
  {{- $where := printf "policy.rules[%d]" $n }}
  {{- range $name, $value := .thresholds }}
    {{- include "gcstream.checkThreshold" (list (print $where ".thresholds") $name $value) }}
  {{- end }}
  {{- range .require }}
    {{- if not (and (regexMatch $objective .) (has (regexFind `\w+` .) $fields)) }}
      {{- fail (printf "%s.require has %q. Write it as pause_max_seconds<0.2, with a field of: %s." $where . (join ", " $fields)) }}
    {{- end }}
  {{- end }}
  {{- range .mute }}
    {{- if not (has .code $codes) }}
      {{- fail (printf "%s.mute has the unknown code %q. Use one of: %s." $where .code (join ", " $codes)) }}
    {{- else if (toDate "2006-01-02" .until).IsZero }}
      {{- fail (printf "%s.mute has until: %s, which is no date. Write it as 2027-03-01." $where .until) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if gt (len (include "gcstream.policy" .)) 1000000 }}{{ fail "policy.rules is over the limit of 1 MB." }}{{ end }}
{{- end }}
