# promtool test rules deploy/components/monitoring/alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a machine is stuck after half an hour, or two hours at a slow stage, but never when paused
    interval: 1m
    input_series:
      - {series: 'ferrule_machine_longest_wait_seconds{namespace="a",stage="host"}', values: 0+60x60 0x70}
      - {series: 'ferrule_machine_longest_wait_seconds{namespace="a",stage="provisioning"}', values: 0+60x130}
      - {series: 'ferrule_machine_longest_wait_seconds{namespace="a",stage="paused"}', values: 0+60x130}
    alert_rule_test:
      - {eval_time: 30m, alertname: FerruleMachineStuck}
      - eval_time: 35m
        alertname: FerruleMachineStuck
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, stage: host}
            exp_annotations:
              summary: A machine in a has been at the stage host for 35m 0s
              description: &explain Find it with `ferrule status -n a`, then run `ferrule explain` on it.
      - {eval_time: 2h, alertname: FerruleMachineStuck}
      - eval_time: 125m
        alertname: FerruleMachineStuck
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, stage: provisioning}
            exp_annotations:
              summary: A machine in a has been at the stage provisioning for 2h 5m 0s
              description: *explain

  - name: a pool is nearly full from 90%, however many shards report it
    interval: 1m
    input_series:
      - {series: 'ferrule_pool_addresses{instance="1",namespace="a",pool="tight",state="used"}', values: 90x20}
      - {series: 'ferrule_pool_addresses{instance="1",namespace="a",pool="tight",state="free"}', values: 10x20}
      - {series: 'ferrule_pool_addresses{instance="2",namespace="a",pool="tight",state="used"}', values: 90x20}
      - {series: 'ferrule_pool_addresses{instance="2",namespace="a",pool="tight",state="free"}', values: 10x20}
      - {series: 'ferrule_pool_addresses{namespace="a",pool="roomy",state="used"}', values: 89x20}
      - {series: 'ferrule_pool_addresses{namespace="a",pool="roomy",state="free"}', values: 11x20}
      - {series: 'ferrule_pool_addresses{namespace="a",pool="no-ranges",state="used"}', values: 0x20}
      - {series: 'ferrule_pool_addresses{namespace="a",pool="no-ranges",state="free"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: FerrulePoolNearlyFull}
      - eval_time: 16m
        alertname: FerrulePoolNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, pool: tight}
            exp_annotations:
              summary: IPPool a/tight is 90% used
              description: Add a range to it, or free addresses. A rolling update needs spare ones.

  - name: a namespace has no free host, and not merely while one is being cleaned
    interval: 1m
    input_series:
      - {series: 'ferrule_hosts{namespace="a",state="free"}', values: 0x40}
      - {series: 'ferrule_hosts{namespace="b",state="free"}', values: 0x20 1x20}
      - {series: 'ferrule_hosts{namespace="b",state="unavailable"}', values: 0x40}
    alert_rule_test:
      - eval_time: 35m
        alertname: FerruleNoFreeHosts
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: No host is free in a
              description: No machine can be added there, nor replaced before it is deleted. `ferrule status -n a` says why hosts are unavailable.

  - name: a service is down when every replica is, or when it has none
    interval: 1m
    input_series:
      - {series: 'up{job="ferrule-reconciler",instance="1"}', values: 1x10}
      - {series: 'up{job="ferrule-reconciler",instance="2"}', values: 0x10}
      - {series: 'up{job="ferrule-host-selector"}', values: 1x5 0 0 1 1 1}
      - {series: 'up{job="ferrule-ipam"}', values: 1 0x9}
      - {series: 'up{job="ferrule-data-renderer"}', values: 1 stale}
      - {series: 'up{job="another"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: FerruleServiceDown}
      - eval_time: 7m
        alertname: FerruleServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, job: ferrule-ipam}
            exp_annotations:
              summary: No replica of ferrule-ipam is up
              description: &pods Running machines go on running, but new ones wait. Check its pods, and that Prometheus may reach them.
          - exp_labels: {severity: critical, job: ferrule-data-renderer}
            exp_annotations:
              summary: No replica of ferrule-data-renderer is up
              description: *pods

  - name: one leader is enough
    interval: 1m
    input_series:
      - {series: 'ferrule_leader{instance="1"}', values: 1x10 0x10}
      - {series: 'ferrule_leader{instance="2"}', values: 0x21}
    alert_rule_test:
      - {eval_time: 12m, alertname: FerruleNoLeader}
      - eval_time: 17m
        alertname: FerruleNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The reconciler runs, but no replica leads
              description: Nothing is reconciled, and the alerts on machines, pools and hosts are silent. Read the reconciler's log for why it cannot hold its Lease.

  - name: calls fail when more than a tenth do
    interval: 1m
    input_series:
      - {series: 'ferrule_grpc_client_duration_seconds_count{service="sick",code="OK"}', values: 0+30x20}
      - {series: 'ferrule_grpc_client_duration_seconds_count{service="sick",code="UNAVAILABLE"}', values: 0+10x20}
      - {series: 'ferrule_grpc_client_duration_seconds_count{service="well",code="OK"}', values: 0+95x20}
      - {series: 'ferrule_grpc_client_duration_seconds_count{service="well",code="UNAVAILABLE"}', values: 0+5x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: FerruleCallsFailing}
      - eval_time: 15m
        alertname: FerruleCallsFailing
        exp_alerts:
          - exp_labels: {severity: warning, service: sick}
            exp_annotations:
              summary: 25% of the calls to sick fail
              description: The condition of a machine or pool that waits for it gives the cause, such as an expired certificate.
