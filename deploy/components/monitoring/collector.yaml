# It is not labelled as part of Ferrule, so that patches and scrapes for the servers pass it by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ferrule-collector
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-collector
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ferrule-collector
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ferrule-collector
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule, operator: Exists}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: otel/opentelemetry-collector:0.165.0
          args: [--config=/etc/collector/config.yaml]
          env:
            # Your trace store's OTLP port for gRPC.
            - {name: TRACES_ENDPOINT, value: "tempo.monitoring.svc:4317"}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: GOMEMLIMIT, value: 160MiB}
          ports:
            - {name: otlp, containerPort: 4317}
          readinessProbe:
            tcpSocket: {port: otlp}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/collector, readOnly: true}
      volumes:
        - name: config
          configMap: {name: ferrule-collector}
---
apiVersion: v1
kind: Service
metadata:
  name: ferrule-collector
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-collector
spec:
  selector:
    app.kubernetes.io/name: ferrule-collector
  ports:
    - {name: otlp, port: 4317, targetPort: otlp, appProtocol: grpc}
