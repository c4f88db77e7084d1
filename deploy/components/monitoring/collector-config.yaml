# Takes Ferrule's traces, and passes all of them on. There is no tail sampling: a machine's trace
# is open for as long as it takes to provision, far longer than a sampler holds one.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: "[${env:POD_IP}]:4317"

processors:
  # Refuses spans before the pod reaches its own limit of 256 MiB.
  memory_limiter:
    check_interval: 1s
    limit_mib: 200
    spike_limit_mib: 40

exporters:
  otlp_grpc:
    endpoint: ${env:TRACES_ENDPOINT}
    tls:
      insecure: true
    sending_queue:
      sizer: items
      queue_size: 50000
      batch:
        flush_timeout: 1s
        min_size: 512
        max_size: 2048

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc]
