# A patch: what the four Deployments have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  replicas: 1
  strategy:
    # Even a lone replica serves until its successor is ready.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # A management cluster that hosts itself may have no other nodes.
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule, operator: Exists}
        - {key: node-role.kubernetes.io/master, effect: NoSchedule, operator: Exists}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
