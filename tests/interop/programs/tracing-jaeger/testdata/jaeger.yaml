# Jaeger with a store in memory, on an address of its own: the Collector has port 4317 too.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: "${env:HOST}:4317"}

exporters:
  jaeger_storage_exporter: {trace_storage: memory}

extensions:
  jaeger_storage:
    backends:
      memory:
        memory: {max_traces: 1000}
  jaeger_query:
    storage: {traces: memory}
    http: {endpoint: "${env:HOST}:16686"}
    grpc: {endpoint: "${env:HOST}:16685"}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics: {level: none}
