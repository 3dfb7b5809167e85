# gcstream's alerts, for Prometheus 2.42 and later. docs/alerts.md is the manual.
#
# The workers decide which JVMs deserve an alert, and export each as gcstream_alert. These rules add
# the wait and the words. Set the thresholds of JVMs on the workers, or in their policy file.
groups:
  - name: gcstream.thresholds
    rules:
      # gc_tot_load, in percent, that is a warning while no worker decides the alerts.
      - record: gcstream:threshold:load_warning_percent
        expr: vector(10)
      # And that is critical.
      - record: gcstream:threshold:load_critical_percent
        expr: vector(25)
      # The least JVM time behind such a load.
      - record: gcstream:threshold:min_observed_seconds
        expr: vector(60)
      # How far the pipeline may be behind. Past 30 s, workers export no load.
      - record: gcstream:threshold:behind_seconds
        expr: vector(30)
      # The share of input records, in percent, that may be unreadable.
      - record: gcstream:threshold:unreadable_percent
        expr: vector(5)
      # How far the history may be behind.
      - record: gcstream:threshold:history_behind_seconds
        expr: vector(900)
      # Where people reach the pages of `gcstream serve`. Alerts and dashboards link there.
      # With an empty url, alerts have no link.
      - record: gcstream:pages:info
        expr: vector(1)
        labels: {url: "http://127.0.0.1:9470"}

  # One group, because each rule reads what those above it have just recorded.
  - name: gcstream.alerts
    rules:
      - record: pipeline:gcstream_partitions:recent
        expr: max(max_over_time(gcstream_partitions[3m])) > 0
      # Against the time of the scrape, so that a long scrape interval is not taken for lag.
      - record: pipeline:gcstream_behind_seconds:tolerable
        expr: |
          max(
            timestamp(gcstream_caught_up_timestamp_seconds{stage="roll_up"})
            - gcstream_caught_up_timestamp_seconds{stage="roll_up"}
          ) <= scalar(gcstream:threshold:behind_seconds)

      # These two keep their last values while no worker decides, as in a rebalance or an outage.
      # An alert takes the namespace of its JVM's pod, or else keeps that of the workers.
      - record: incident:gcstream_alert:held
        expr: |
          max by (alert, severity, incident, scope, env, app, role, host, jvm, owner, namespace) (
            label_replace(gcstream_alert, "namespace", "$1", "pod_namespace", "(.+)")
          )
          or incident:gcstream_alert:held unless on () gcstream_deciding_alerts
      - record: incident:gcstream_alert_evidence:held
        expr: |
          max by (incident, code, figure, method) (gcstream_alert_evidence)
          or incident:gcstream_alert_evidence:held unless on () gcstream_deciding_alerts
      # The other workers may still export their gauges then, so the load alerts by itself.
      - record: jvm:gc_tot_load:undecided
        expr: |
          max by (scope, env, app, role, host, jvm, namespace) (
            gc_tot_load{scope="jvm"}
            and gcstream_observed_seconds >= scalar(gcstream:threshold:min_observed_seconds)
          )
          unless on (env, app) incident:gcstream_alert:held
          unless on (host) incident:gcstream_alert:held{scope="host"}
          unless on () max_over_time(gcstream_deciding_alerts[1m])

      # The fleet's alerts. Each `for` is also in the worker, which keeps an alert's name from then on.

      - alert: JvmOutOfMemory
        expr: max without (alert) (incident:gcstream_alert:held{alert="JvmOutOfMemory", severity="critical"})
        for: 0s
        # The chart puts its release's namespace in place of "gcstream".
        labels: {severity: critical, namespace: &namespace '{{ or $labels.namespace "gcstream" }}'}
        annotations:
          <<: &shared
            summary: >-
              {{ $cause := printf "incident:gcstream_alert_evidence:held{incident=%q, figure='cause'}"
              $labels.incident | query -}}
              {{ with $cause }}{{ . | first | label "code" }}{{ else }}high-gc-load{{ end }}
              in {{ $labels.scope }} {{ index $labels $labels.scope }}
              {{- if $labels.jvm }} of app {{ $labels.app }} on host {{ $labels.host }}{{ end }}
            # A sentence for each figure that is known. A template has no arithmetic, so PromQL divides.
            description: |-
              {{- define "whole" }}{{ query . | first | value | printf "%.0f" }}{{ end }}
              {{- define "growth" }}
                {{- if lt . 600.0 }}{{ template "whole" printf "%f * 3600 / 2^10" . }} KiB
                {{- else if lt . 3e6 }}{{ template "whole" printf "%f * 3600 / 2^20" . }} MiB
                {{- else }}{{ template "whole" printf "%f * 3600 / 2^30" . }} GiB{{ end }} an hour
              {{- end }}
              {{- define "full" }}is full
                {{- if ge . 172800.0 }} in {{ template "whole" printf "%f / 86400" . }} days
                {{- else if ge . 7200.0 }} in {{ template "whole" printf "%f / 3600" . }} hours
                {{- else if ge . 120.0 }} in {{ template "whole" printf "%f / 60" . }} minutes
                {{- else if ge . 2.0 }} in {{ printf "%.0f" . }} seconds{{ end }}
              {{- end }}
              {{- $evidence := printf "incident:gcstream_alert_evidence:held{incident=%q}" $labels.incident
                | query | sortByLabel "code" }}
              {{- $growth := 0.0 }}{{ $left := -1.0 }}{{ $ran_out := false }}{{ $effects := "" }}
              {{- range $evidence }}
                {{- if eq .Labels.code "out-of-memory" }}{{ $ran_out = true }}{{ end }}
                {{- if eq .Labels.figure "growth_bytes_per_second" }}{{ $growth = .Value }}
                {{- else if eq .Labels.figure "seconds_to_exhaustion" }}{{ $left = .Value }}
                {{- else if eq .Labels.figure "effect" }}
                  {{- $effects = print $effects (and $effects ", ") .Labels.code }}
                {{- else if eq .Labels.figure "cause" }}The cause is {{ .Labels.code }}
                  {{- if gt .Value 1.0 }}, in {{ .Value }} JVMs{{ end }}.
                {{- end }}
              {{- end }}
              {{- $fills := and (ge $left 0.0) (not $ran_out) }}
              {{- if $growth }} It grows {{ template "growth" $growth }}
                {{- if $fills }}, and {{ template "full" $left }}{{ end }}.
              {{- else if $fills }} It {{ template "full" $left }}.{{ end }}
              {{- range $evidence }}
                {{- if eq .Labels.figure "method" }} What piles up was allocated in {{ .Labels.method }}.{{ end }}
              {{- end }}
              {{- range $evidence }}
                {{- if eq .Labels.figure "full_percent" }}
                  {{- if eq .Labels.code "metaspace-pressure" }} Metaspace is
                  {{- else if eq .Labels.code "code-cache-full" }} The code cache is
                  {{- else }} Collections leave the heap{{ end }} {{ printf "%.0f" .Value }}% full.
                {{- else if eq .Labels.figure "gc_tot_load" }} GC takes {{ printf "%.0f" .Value }}% of the CPU.
                {{- else if eq .Labels.figure "worst_seconds" }} The worst {{ .Labels.code }} took {{ humanizeDuration .Value }}.
                {{- else if eq .Labels.figure "silent_seconds" }} The log has been silent for {{ humanizeDuration .Value }}.
                {{- else if eq .Labels.figure "restarts" }} The JVM was restarted {{ .Value }} times.
                {{- else if eq .Labels.figure "likely" }} An OutOfMemoryError is likely, though none was logged.
                {{- end }}
              {{- end }}
              {{- with $effects }} This led to {{ reReplaceAll ", ([^,]+)$" " and $1" . }}.{{ end }}
              {{- if not $labels.incident }}GC takes {{ printf "%.0f" $value }}% of the CPU. No worker can tell the cause.{{ end }}
            # The newest url counts, since an old one outlasts a restart of Prometheus by five minutes.
            # The time is that at which the alert began, so the link stays the same while it fires.
            # ALERTS_FOR_STATE has that time from the second evaluation on.
            link: |-
              {{- range query "topk(1, timestamp(gcstream:pages:info{url!=''}))" }}
                {{- reReplaceAll "/+$" "" .Labels.url }}/finding?
                {{- $own := printf "incident=%q" $labels.incident }}
                {{- $cause := printf "incident:gcstream_alert_evidence:held{%s, figure='cause'}" $own | query }}
                {{- if and $labels.app (not $labels.env) }}env=-&{{ end }}
                {{- range $name := args "env" "app" "role" "host" "jvm" }}
                  {{- $own = printf "%s, %s=%q" $own $name (index $labels $name) }}
                  {{- with index $labels $name }}{{ $name }}={{ urlquery . }}&{{ end }}
                {{- end -}}
                code={{ with $cause }}{{ . | first | label "code" }}{{ else }}high-gc-load{{ end -}}
                &at={{ printf "min(ALERTS_FOR_STATE{%s}) or floor(vector(time()))" $own
                  | query | first | value | printf "%.0f" }}
              {{- end }}
            # Users choose the labels, so each is quoted for a POSIX shell. An alert that stands for
            # a JVM's peers too gives their app's report.
            report: >-
              gcstream report
              {{- $peers := printf "incident:gcstream_alert_evidence:held{incident=%q, figure='cause'} > 1"
              $labels.incident | query }}
              {{- range $name := args "app" "env" "role" "host" "jvm" }}
              {{- if or (eq $name "app" "env") (eq $labels.scope "host") (not $peers) }}
              {{- with index $labels $name }} --{{ $name }} '{{ reReplaceAll "'" "'\\''" . }}'
              {{- end }}{{ end }}{{ end }}
              {{- if and $labels.app (not $labels.env) }} --env '-'{{ end }} -o report.html
          runbook_url: docs/runbooks.md#jvmoutofmemory

      - alert: JvmHungInGc
        expr: max without (alert) (incident:gcstream_alert:held{alert="JvmHungInGc", severity="critical"})
        for: 30s
        labels: {severity: critical, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#jvmhungingc"}

      - alert: JvmDiedInTrouble
        expr: max without (alert) (incident:gcstream_alert:held{alert="JvmDiedInTrouble", severity="critical"})
        for: 30s
        labels: {severity: critical, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#jvmdiedintrouble"}

      - alert: JvmHeapExhaustionAhead
        expr: max without (alert) (incident:gcstream_alert:held{alert="JvmHeapExhaustionAhead", severity="critical"})
        for: 1m
        labels: {severity: critical, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#jvmheapexhaustionahead"}
      - alert: JvmHeapExhaustionAhead
        expr: max without (alert) (incident:gcstream_alert:held{alert="JvmHeapExhaustionAhead", severity="warning"})
        for: 10m
        labels: {severity: warning, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#jvmheapexhaustionahead"}

      - alert: GcLoadHigh
        expr: |
          max without (alert) (incident:gcstream_alert:held{alert="GcLoadHigh", severity="critical"})
          or jvm:gc_tot_load:undecided >= scalar(gcstream:threshold:load_critical_percent)
        for: 2m
        labels: {severity: critical, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#gcloadhigh"}
      - alert: GcLoadHigh
        expr: |
          max without (alert) (incident:gcstream_alert:held{alert="GcLoadHigh", severity="warning"})
          or jvm:gc_tot_load:undecided >= scalar(gcstream:threshold:load_warning_percent)
            < scalar(gcstream:threshold:load_critical_percent)
        for: 5m
        labels: {severity: warning, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#gcloadhigh"}

      - alert: GcAllocationStalls
        expr: max without (alert) (incident:gcstream_alert:held{alert="GcAllocationStalls", severity="critical"})
        for: 1m
        labels: {severity: critical, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#gcallocationstalls"}
      - alert: GcAllocationStalls
        expr: max without (alert) (incident:gcstream_alert:held{alert="GcAllocationStalls", severity="warning"})
        for: 3m
        labels: {severity: warning, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#gcallocationstalls"}

      - alert: GcLongPauses
        expr: max without (alert) (incident:gcstream_alert:held{alert="GcLongPauses", severity="critical"})
        for: 1m
        labels: {severity: critical, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#gclongpauses"}
      - alert: GcLongPauses
        expr: max without (alert) (incident:gcstream_alert:held{alert="GcLongPauses", severity="warning"})
        for: 3m
        labels: {severity: warning, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#gclongpauses"}

      - alert: JvmHeapFull
        expr: max without (alert) (incident:gcstream_alert:held{alert="JvmHeapFull", severity="warning"})
        for: 10m
        labels: {severity: warning, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#jvmheapfull"}

      - alert: GcObjectiveMissed
        expr: max without (alert) (incident:gcstream_alert:held{alert="GcObjectiveMissed", severity="warning"})
        for: 5m
        labels: {severity: warning, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#gcobjectivemissed"}

      - alert: JvmRestartLoop
        expr: max without (alert) (incident:gcstream_alert:held{alert="JvmRestartLoop", severity="warning"})
        for: 1m
        labels: {severity: warning, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#jvmrestartloop"}

      - alert: GcLogUnreadable
        expr: max without (alert) (incident:gcstream_alert:held{alert="GcLogUnreadable", severity="warning"})
        for: 10m
        labels: {severity: warning, namespace: *namespace}
        annotations: {<<: *shared, runbook_url: "docs/runbooks.md#gclogunreadable"}

      # The pipeline's own faults, by which it would miss the fleet's.

      - alert: GcstreamDown
        expr: absent_over_time(gcstream_deciding_alerts[3m])
        for: 2m
        labels: {severity: critical, namespace: *namespace}
        annotations:
          summary: No gcstream worker is at work
          description: No worker that Prometheus can scrape decides the alerts, so JVMs go unwatched.
          link: &fleet |-
            {{- range query "topk(1, timestamp(gcstream:pages:info{url!=''}))" }}
              {{- reReplaceAll "/+$" "" .Labels.url }}/
            {{- end }}
          runbook_url: docs/runbooks.md#gcstreamdown

      - alert: GcstreamBehind
        expr: |
          pipeline:gcstream_partitions:recent unless pipeline:gcstream_behind_seconds:tolerable
        for: 5m
        labels: {severity: critical, namespace: *namespace}
        annotations:
          summary: gcstream is behind its input
          description: Workers lag, or can't reach Kafka. Load is not known until they catch up.
          link: *fleet
          runbook_url: docs/runbooks.md#gcstreambehind

      # Deferred lines show in no lag.
      - alert: GcstreamFlooded
        expr: max(max_over_time(gcstream_deferred_feeds[3m])) > 0
        for: 15m
        labels: {severity: warning, namespace: *namespace}
        annotations:
          summary: gcstream is behind with some logs
          description: Floods are read in spare time. The JVMs that wait may raise no alert.
          link: *fleet
          runbook_url: docs/runbooks.md#gcstreamflooded

      # A worker that can't be scraped may keep its partitions, and then no other speaks for them.
      - alert: GcstreamWorkerUnseen
        expr: count(up{job="gcstream"} == 0) and pipeline:gcstream_partitions:recent
        for: 5m
        labels: {severity: warning, namespace: *namespace}
        annotations:
          summary: Prometheus can't scrape some gcstream workers
          description: No answer from {{ $value }} of them. The JVMs that they hold have no metrics.
          link: *fleet
          runbook_url: docs/runbooks.md#gcstreamworkerunseen

      - alert: GcstreamNoInput
        expr: |
          sum(rate(gcstream_input_records_total[10m])) == 0
          and on () pipeline:gcstream_partitions:recent
          unless on () ALERTS{alertname="GcstreamBehind", alertstate="firing"}
        for: 10m
        labels: {severity: warning, namespace: *namespace}
        annotations:
          summary: gcstream gets no input
          description: The workers are running, but no log line or sample has come.
          link: *fleet
          runbook_url: docs/runbooks.md#gcstreamnoinput

      # Filtered lines, and those with no offsets, leave no gap. Only their GC ids show a loss.
      # A new worker's count of lost records may begin above 0, where increase() sees none.
      - alert: GcstreamInputMissing
        expr: |
          sum(increase(gcstream_gaps_total[10m])) > 0
          or count(gcstream_finding{code="missing-events", muted=""})
          or count(gcstream_lost_records_total > 0 unless gcstream_lost_records_total == gcstream_lost_records_total offset 10m)
        for: 2m
        labels: {severity: warning, namespace: *namespace}
        annotations:
          summary: Some log lines did not reach gcstream
          description: >-
            A shipper may be dropping lines, as Filebeat does when Kafka refuses it, or
            Kafka's retention has deleted unread input. The workers' log and the finding missing-events name the JVMs.
          link: *fleet
          runbook_url: docs/runbooks.md#gcstreaminputmissing

      - alert: GcstreamInputUnreadable
        # Unparsed lines have a JVM to name, so GcLogUnreadable speaks for them.
        expr: |
          100 * sum(rate(gcstream_dead_letters_total{reason!="unparsed"}[10m]))
          / sum(rate(gcstream_input_records_total[10m]))
          > scalar(gcstream:threshold:unreadable_percent)
        for: 10m
        labels: {severity: warning, namespace: *namespace}
        annotations:
          summary: gcstream can't read some of its input
          description: >-
            {{ printf "%.0f" $value }}% of the records go to the dead letters.
            For the reasons, run: gcstream read dead-letters
          link: *fleet
          runbook_url: docs/runbooks.md#gcstreaminputunreadable

      - alert: GcstreamPolicyRejected
        expr: max(gcstream_policy_rejected) == 1
        for: 5m
        labels: {severity: warning, namespace: *namespace}
        annotations:
          summary: gcstream's policy file is bad
          description: The last good one is still in force. The workers' log says what is wrong.
          link: *fleet
          runbook_url: docs/runbooks.md#gcstreampolicyrejected

      # The history's faults. Where no `gcstream serve` is scraped, these rules have no series.

      # The chart puts vector(1) here if it runs serve and has it scraped.
      - record: history:gcstream_serve:expected
        expr: count(up{job="gcstream-serve"})
      # It keeps its value while serve is away, since serve finds a loss as it comes back.
      - record: history:gcstream_lost_records:held
        expr: sum(gcstream_history_lost_records_total) or history:gcstream_lost_records:held

      # A serve that is down, or has never caught up, has no timestamp.
      - alert: GcstreamHistoryBehind
        expr: |
          history:gcstream_serve:expected
          unless max(
            timestamp(gcstream_history_complete_timestamp_seconds)
            - gcstream_history_complete_timestamp_seconds
          ) <= scalar(gcstream:threshold:history_behind_seconds)
        for: 15m
        labels: {severity: warning, namespace: *namespace}
        annotations:
          summary: gcstream's history is behind
          description: >-
            The server is down, slow or unable to load.
            What Kafka's retention deletes before it catches up is lost.
          link: *fleet
          runbook_url: docs/runbooks.md#gcstreamhistorybehind

      # Not increase(), which sees none in a new pod's series that begins at the new count.
      - alert: GcstreamHistoryLostRecords
        expr: |
          history:gcstream_lost_records:held
          - (last_over_time(history:gcstream_lost_records:held[1d] offset 1d) or vector(0)) > 0
        for: 1m
        labels: {severity: warning, namespace: *namespace}
        annotations:
          summary: gcstream's history has lost records
          description: >-
            Kafka's retention deleted up to {{ printf "%.0f" $value }} records before they were loaded.
          link: *fleet
          runbook_url: docs/runbooks.md#gcstreamhistorylostrecords
