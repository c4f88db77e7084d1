apiVersion: apps/v1
kind: Deployment
metadata:
  name: ferrule-hetzner-driver
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-hetzner-driver
    app.kubernetes.io/component: controller
    app.kubernetes.io/part-of: ferrule
spec:
  # Nothing waits for it but a server that boots.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: ferrule-hetzner-driver
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ferrule-hetzner-driver
        app.kubernetes.io/component: controller
        app.kubernetes.io/part-of: ferrule
    spec:
      serviceAccountName: ferrule-hetzner-driver
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule, operator: Exists}
        - {key: node-role.kubernetes.io/master, effect: NoSchedule, operator: Exists}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: localhost/ferrule-hetzner-driver:v0.1.0
          args:
            - --health-addr=[::]:9440
            - --leader-elect-namespace=ferrule-system
          ports:
            - {name: http, containerPort: 9440}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ferrule-hetzner-driver
  namespace: ferrule-system
  labels: {app.kubernetes.io/part-of: ferrule}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ferrule-hetzner-driver
---
# No other pod needs to reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ferrule-hetzner-driver
  namespace: ferrule-system
  labels: {app.kubernetes.io/part-of: ferrule}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: ferrule-hetzner-driver
  policyTypes: [Ingress]
