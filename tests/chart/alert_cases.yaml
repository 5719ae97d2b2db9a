rule_files: [../../charts/tidegate/monitoring/alerts.yaml]
tests:
  - name: a busy cluster with one replica down raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="tidegate", instance="a"}', values: 1x70}
      - {series: 'up{job="tidegate", instance="b"}', values: 0x70}
      - {series: tidegate_leader, values: 1x70}
      - {series: 'kueue_pending_workloads{cluster_queue="a"}', values: 500x70}
      - {series: 'kueue_reserving_active_workloads{cluster_queue="a"}', values: 3x70}
      - {series: 'kueue_cluster_queue_status{cluster_queue="a", status="active"}', values: 1x70}
      - {series: 'kueue_cluster_queue_status{cluster_queue="a", status="pending"}', values: 0x70}
      - {series: 'tidegate_write_failures_total{kind="Job"}', values: 0+1x70}
      - {series: 'tidegate_cluster_queue_oldest_wait_seconds{cluster_queue="a"}', values: 72000+60x70}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 70m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: tidegate_leader, values: 0x70}
      - {series: 'tidegate_write_failures_total{kind="Job"}', values: 0+60x70}
      - {series: 'tidegate_scheduling_errors_total{root="all"}', values: 0+6x70}
      - {series: 'tidegate_webhook_duration_seconds_bucket{le="0.5"}', values: 0x70}
      - {series: 'tidegate_webhook_duration_seconds_bucket{le="2"}', values: 0+9x70}
      - {series: 'tidegate_webhook_duration_seconds_bucket{le="+Inf"}', values: 0+9x70}
      - {series: 'kueue_pending_workloads{cluster_queue="inactive"}', values: 1x70}
      - {series: 'kueue_cluster_queue_status{cluster_queue="inactive", status="pending"}', values: 1x70}
      - {series: 'kueue_pending_workloads{cluster_queue="stuck"}', values: 1x70}
      - {series: 'kueue_reserving_active_workloads{cluster_queue="stuck"}', values: 0x70}
      - {series: 'kueue_cluster_queue_status{cluster_queue="stuck", status="active"}', values: 1x70}
      - {series: 'tidegate_cluster_queue_oldest_wait_seconds{cluster_queue="inactive"}', values: 86400+60x70}
      - {series: 'tidegate_cluster_queue_oldest_wait_seconds{cluster_queue="slow"}', values: 86400+60x70}
      - {series: 'kueue_cluster_queue_status{cluster_queue="slow", status="active"}', values: 1x70}
    promql_expr_test:
      - expr: sum by (alertname, cluster_queue) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="TidegateDown"}', value: 1}
          - {labels: '{alertname="TidegateHasNoLeader"}', value: 1}
          - {labels: '{alertname="TidegateWritesFail"}', value: 1}
          - {labels: '{alertname="TidegateSchedulingFails"}', value: 1}
          - {labels: '{alertname="TidegateWebhooksAreSlow"}', value: 1}
          - {labels: '{alertname="TidegateQueueIsInactive", cluster_queue="inactive"}', value: 1}
          - {labels: '{alertname="TidegateQueueIsStuck", cluster_queue="stuck"}', value: 1}
          - {labels: '{alertname="TidegateWorkloadWaitsLong", cluster_queue="slow"}', value: 1}
