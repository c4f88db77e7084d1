# Made from ../monitoring/alerts.yaml by FERRULE_WRITE_RULES=1 cargo test --workspace --test monitoring -- operator
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ferrule
  namespace: ferrule-system
spec:
  groups:
    - name: ferrule
      rules:
        # Writing an image, cleaning disks, and a worker's wait for its control plane are slow by
        # nature. A pause is someone's choice.
        - alert: FerruleMachineStuck
          expr: |
            max by (namespace, stage) (ferrule_machine_longest_wait_seconds{stage=~"cluster|host|data|node"}) > 1800
            or
            max by (namespace, stage) (ferrule_machine_longest_wait_seconds{stage=~"bootstrap|provisioning|deleting"}) > 7200
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: A machine in {{ $labels.namespace }} has been at the stage {{ $labels.stage }} for {{ $value | humanizeDuration }}
            description: Find it with `ferrule status -n {{ $labels.namespace }}`, then run `ferrule explain` on it.

        - alert: FerrulePoolNearlyFull
          expr: |
            max by (namespace, pool) (ferrule_pool_addresses{state="used"})
            /
            sum by (namespace, pool) (max by (namespace, pool, state) (ferrule_pool_addresses))
            >= 0.9
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: IPPool {{ $labels.namespace }}/{{ $labels.pool }} is {{ $value | humanizePercentage }} used
            description: Add a range to it, or free addresses. A rolling update needs spare ones.

        - alert: FerruleNoFreeHosts
          expr: max by (namespace) (ferrule_hosts{state="free"}) == 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: No host is free in {{ $labels.namespace }}
            description: No machine can be added there, nor replaced before it is deleted. `ferrule status -n {{ $labels.namespace }}` says why hosts are unavailable.

        # A server without pods has no target, and so no `up` at all.
        - alert: FerruleServiceDown
          expr: |
            max by (job) (up{job=~"ferrule-.+"}) == 0
            or absent(up{job="ferrule-reconciler"})
            or absent(up{job="ferrule-host-selector"})
            or absent(up{job="ferrule-ipam"})
            or absent(up{job="ferrule-data-renderer"})
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No replica of {{ $labels.job }} is up
            description: Running machines go on running, but new ones wait. Check its pods, and that Prometheus may reach them.

        - alert: FerruleNoLeader
          expr: max(ferrule_leader) == 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: The reconciler runs, but no replica leads
            description: Nothing is reconciled, and the alerts on machines, pools and hosts are silent. Read the reconciler's log for why it cannot hold its Lease.

        - alert: FerruleCallsFailing
          expr: |
            sum by (service) (rate(ferrule_grpc_client_duration_seconds_count{code!="OK"}[5m]))
            /
            sum by (service) (rate(ferrule_grpc_client_duration_seconds_count[5m]))
            > 0.1
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.service }} fail"
            description: The condition of a machine or pool that waits for it gives the cause, such as an expired certificate.
