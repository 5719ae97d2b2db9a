groups:
  - name: tidegate
    rules:
      - alert: TidegateDown
        expr: absent(up{job="tidegate"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Tidegate replica answers.
          description: Jobs that name a queue are refused. Running Jobs go on.
      - alert: TidegateHasNoLeader
        expr: max(tidegate_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Tidegate replica holds the Lease.
          description: Nothing is admitted. The replicas' logs say why they cannot list objects or take the Lease.
      - alert: TidegateWritesFail
        expr: sum by (kind) (rate(tidegate_write_failures_total[5m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server keeps refusing Tidegate's writes.
          description: "Writes to {{ $labels.kind }} objects fail. The leader's log names them and the cause."
      - alert: TidegateSchedulingFails
        expr: sum by (root) (rate(tidegate_scheduling_errors_total[2m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A bug in Tidegate stops admissions in one cohort tree.
          description: "Nothing starts under {{ $labels.root }}. Other trees go on. The leader's log has the traceback."
      - alert: TidegateWebhooksAreSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(tidegate_webhook_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Tidegate takes over half a second to review an object.
          description: Check whether its pods are short of CPU.
      - alert: TidegateQueueIsInactive
        expr: |
          max by (cluster_queue) (kueue_cluster_queue_status{status="pending"}) == 1
          and sum by (cluster_queue) (kueue_pending_workloads) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workloads wait in a ClusterQueue that admits nothing.
          description: "The Active condition of {{ $labels.cluster_queue }} gives the cause."
      - alert: TidegateQueueIsStuck
        expr: |
          sum by (cluster_queue) (kueue_pending_workloads) > 0
          and sum by (cluster_queue) (kueue_reserving_active_workloads) == 0
          and max by (cluster_queue) (kueue_cluster_queue_status{status="active"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A ClusterQueue has had Workloads waiting and none running for an hour.
          description: "Run `tidegate why` on a Job that waits in {{ $labels.cluster_queue }}."
      - alert: TidegateWorkloadWaitsLong
        expr: |
          max by (cluster_queue) (tidegate_cluster_queue_oldest_wait_seconds) > 24 * 3600
          and max by (cluster_queue) (kueue_cluster_queue_status{status="active"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A Workload has waited for quota for over a day.
          description: >-
            The oldest in {{ $labels.cluster_queue }} has waited for {{ $value | humanizeDuration }}.
            Find it with `tidegate status`, and run `tidegate why` on it.
