# promtool test rules rules.test.yml
# Values are a minute apart. `1x9` is ten ones, `_x9` is nine gaps, and `stale` ends a series.
# tests/deploy/test_rules.py adds cases for each alert on JVMs, and for the descriptions.
rule_files: [rules.yml]
evaluation_interval: 30s
group_eval_order: [gcstream.thresholds, gcstream.alerts]

tests:
  - name: an alert outlasts a rebalance, and ends when the new worker drops it
    interval: 1m
    input_series:
      - {series: 'gcstream_deciding_alerts{instance="old"}', values: 1x2 stale}
      - {series: 'gcstream_deciding_alerts{instance="new"}', values: _x5 1x10}
      - series: gcstream_alert{instance="old",alert="GcLongPauses",severity="warning",incident="i",scope="app",app="shop"}
        values: 1x2 stale
      - series: gcstream_alert{instance="new",alert="GcLongPauses",severity="warning",incident="i",scope="app",app="shop"}
        values: _x5 1x2 stale
    promql_expr_test:
      # It has fired at every evaluation since its three minutes were over.
      - expr: count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 7m
        exp_samples:
          - labels: '{alertname="GcLongPauses",alertstate="firing",severity="warning",incident="i",scope="app",app="shop",namespace="gcstream"}'
            value: 9
      - {expr: ALERTS, eval_time: 8m}

  - name: an alert and its numbers outlast an outage
    interval: 1m
    input_series:
      - {series: gcstream_deciding_alerts, values: 1x5 stale}
      - series: gcstream_alert{alert="GcLoadHigh",severity="critical",incident="i",scope="host",host="h1"}
        values: 1x5 stale
      - {series: 'gcstream_alert_evidence{incident="i",code="bad-host",figure="cause"}', values: 3x5 stale}
    alert_rule_test:
      - alertname: GcLoadHigh
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical, incident: i, scope: host, host: h1, namespace: gcstream}
            exp_annotations:
              summary: bad-host in host h1
              description: The cause is bad-host, in 3 JVMs.
              link: http://127.0.0.1:9470/finding?host=h1&code=bad-host&at=0
              report: gcstream report --host 'h1' -o report.html
              runbook_url: docs/runbooks.md#gcloadhigh
      - {alertname: GcstreamDown, eval_time: 9m}
      - alertname: GcstreamDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: gcstream}
            exp_annotations:
              summary: No gcstream worker is at work
              description: No worker that Prometheus can scrape decides the alerts, so JVMs go unwatched.
              link: http://127.0.0.1:9470/
              runbook_url: docs/runbooks.md#gcstreamdown

  - name: while no worker decides, gc_tot_load alerts for the JVMs that have no alert
    interval: 1m
    input_series:
      - {series: gcstream_deciding_alerts, values: 1x10 stale}
      - {series: 'gc_tot_load{scope="jvm",app="high",host="h1",jvm="a"}', values: 40x30}
      - {series: 'gcstream_observed_seconds{scope="jvm",app="high",host="h1",jvm="a"}', values: 300x30}
      - {series: 'gc_tot_load{scope="jvm",app="raised"}', values: 10x30}
      - {series: 'gcstream_observed_seconds{scope="jvm",app="raised"}', values: 300x30}
      - {series: 'gc_tot_load{scope="jvm",app="low"}', values: 9x30}
      - {series: 'gcstream_observed_seconds{scope="jvm",app="low"}', values: 300x30}
      - {series: 'gc_tot_load{scope="jvm",app="new"}', values: 40x30}
      - {series: 'gcstream_observed_seconds{scope="jvm",app="new"}', values: 59x30}
      - {series: 'gc_tot_load{scope="jvm",app="known"}', values: 40x30}
      - {series: 'gcstream_observed_seconds{scope="jvm",app="known"}', values: 300x30}
      - {series: 'gcstream_alert{alert="JvmHungInGc",severity="critical",scope="app",app="known"}', values: 1x10 stale}
      - {series: 'gc_tot_load{scope="jvm",app="guest",host="bad"}', values: 40x30}
      - {series: 'gcstream_observed_seconds{scope="jvm",app="guest",host="bad"}', values: 300x30}
      - {series: 'gcstream_alert{alert="GcLongPauses",severity="critical",scope="host",host="bad"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: GcLoadHigh, eval_time: 12m}
      - alertname: GcLoadHigh
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical, scope: jvm, app: high, host: h1, jvm: a, namespace: gcstream}
            exp_annotations:
              summary: high-gc-load in jvm a of app high on host h1
              description: GC takes 40% of the CPU. No worker can tell the cause.
              link: http://127.0.0.1:9470/finding?env=-&app=high&host=h1&jvm=a&code=high-gc-load&at=690
              report: gcstream report --app 'high' --host 'h1' --jvm 'a' --env '-' -o report.html
              runbook_url: docs/runbooks.md#gcloadhigh
    promql_expr_test:
      - expr: count by (app, severity) (ALERTS{alertname="GcLoadHigh", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{app="high",severity="critical"}', value: 1}
          - {labels: '{app="raised",severity="warning"}', value: 1}

  # The pipeline's own alerts.

  - name: a healthy pipeline is quiet
    interval: 1m
    input_series:
      - &deciding {series: gcstream_deciding_alerts, values: 1x30}
      - &working {series: gcstream_partitions, values: 4x30}
      - &current {series: 'gcstream_caught_up_timestamp_seconds{stage="roll_up"}', values: 0+60x30}
      - &input {series: gcstream_input_records_total, values: 0+100x30}
      - {series: 'gcstream_dead_letters_total{reason="not-json"}', values: 0+4x30}
      - {series: 'gcstream_dead_letters_total{reason="unparsed"}', values: 0+50x30}
      - {series: gcstream_gaps_total, values: 3x30}
      - {series: 'gcstream_finding{code="long-pause"}', values: 1x30}
      - {series: gcstream_deferred_feeds, values: 1x5 0x25}
      - {series: gcstream_policy_rejected, values: 1x2 0x28}
      - {series: 'up{job="gcstream"}', values: 0x2 1x28}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 30m}

  - name: a pipeline that is stuck is behind, which explains that it has no input
    interval: 1m
    input_series:
      - *deciding
      - *working
      - {series: 'gcstream_caught_up_timestamp_seconds{stage="roll_up"}', values: 0x30}
      - &no-input {series: gcstream_input_records_total, values: 7x30}
    promql_expr_test:
      - expr: &firing count by (alertname, severity, namespace) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GcstreamBehind",severity="critical",namespace="gcstream"}', value: 1}

  - name: no input
    interval: 1m
    input_series: [*deciding, *working, *current, *no-input]
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GcstreamNoInput",severity="warning",namespace="gcstream"}', value: 1}

  - name: one gap in a file, and later collections that are missing from a filtered log
    interval: 1m
    input_series:
      - *deciding
      - *working
      - *current
      - *input
      - {series: gcstream_gaps_total, values: 0x2 1x28}
      - {series: 'gcstream_finding{code="missing-events",app="shop"}', values: _x20 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: &missing
          - {labels: '{alertname="GcstreamInputMissing",severity="warning",namespace="gcstream"}', value: 1}
      - {expr: *firing, eval_time: 18m}
      - {expr: *firing, eval_time: 23m, exp_samples: *missing}

  - name: input that retention deleted before a new worker's first scrape, and a muted finding
    interval: 1m
    input_series:
      - *deciding
      - *working
      - *current
      - *input
      - {series: gcstream_lost_records_total, values: _x2 500x28}
      - {series: 'gcstream_finding{code="missing-events",muted="true"}', values: 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: *missing}
      - {expr: *firing, eval_time: 18m}

  - name: the lesser faults
    interval: 1m
    input_series:
      - *deciding
      - *working
      - *current
      - *input
      - {series: 'gcstream_dead_letters_total{reason="not-json"}', values: 0+6x30}
      - {series: gcstream_deferred_feeds, values: 1x30}
      - {series: gcstream_policy_rejected, values: 1x30}
      - {series: 'up{job="gcstream"}', values: 0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GcstreamFlooded",severity="warning",namespace="gcstream"}', value: 1}
          - {labels: '{alertname="GcstreamInputUnreadable",severity="warning",namespace="gcstream"}', value: 1}
          - {labels: '{alertname="GcstreamPolicyRejected",severity="warning",namespace="gcstream"}', value: 1}
          - {labels: '{alertname="GcstreamWorkerUnseen",severity="warning",namespace="gcstream"}', value: 1}

  # The history's alerts. The cases above have no serve, and so show that they are quiet without one.

  - name: a history that is restarted, catches up and loses nothing is quiet
    interval: 1m
    input_series:
      - &deciding-long {series: gcstream_deciding_alerts, values: 1x60}
      - {series: 'up{job="gcstream-serve"}', values: 1x9 0x9 1x40}
      - {series: gcstream_history_complete_timestamp_seconds, values: 0+60x9 stale _x9 540x2 1380+60x37}
      - {series: 'gcstream_history_lost_records_total{kind="events"}', values: 0x9 stale _x9 0x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 60m}

  - name: a history that stands still is behind
    interval: 1m
    input_series:
      - *deciding-long
      - {series: 'up{job="gcstream-serve"}', values: 1x60}
      - {series: gcstream_history_complete_timestamp_seconds, values: 0x40 2460+60x19}
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
      - expr: *firing
        eval_time: 31m
        exp_samples: &history-behind
          - {labels: '{alertname="GcstreamHistoryBehind",severity="warning",namespace="gcstream"}', value: 1}
      - {expr: *firing, eval_time: 42m}

  - name: a serve that is down is behind, and is not taken for a worker
    interval: 1m
    input_series:
      - *deciding
      - *working
      - *current
      - *input
      - {series: 'up{job="gcstream-serve"}', values: 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 16m, exp_samples: *history-behind}
