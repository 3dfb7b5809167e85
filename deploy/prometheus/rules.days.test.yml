# promtool test rules rules.days.test.yml
# Cases that span days. At the interval of rules.test.yml, they would take minutes to run.
rule_files: [rules.yml]
evaluation_interval: 5m
group_eval_order: [gcstream.thresholds, gcstream.alerts]

tests:
  - name: a loss that a new pod finds alerts for a day, and the next pod does not repeat it
    interval: 5m
    input_series:
      - {series: 'gcstream_history_lost_records_total{kind="events",pod="a"}', values: 7x300 stale}
      - {series: 'gcstream_history_lost_records_total{kind="events",pod="b"}', values: _x900 507x300 stale}
      - {series: 'gcstream_history_lost_records_total{kind="events",pod="c"}', values: _x1210 507x10}
    alert_rule_test:
      - {alertname: GcstreamHistoryLostRecords, eval_time: 74h}
      - alertname: GcstreamHistoryLostRecords
        eval_time: 76h
        exp_alerts:
          - exp_labels: {severity: warning, namespace: gcstream}
            exp_annotations:
              summary: gcstream's history has lost records
              description: Kafka's retention deleted up to 500 records before they were loaded.
              link: http://127.0.0.1:9470/
              runbook_url: docs/runbooks.md#gcstreamhistorylostrecords
      - {alertname: GcstreamHistoryLostRecords, eval_time: 101h}
