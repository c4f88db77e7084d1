# every-pod.yaml adds the probes, tolerations and security settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ferrule-ipam
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-ipam
    app.kubernetes.io/component: service
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ferrule-ipam
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ferrule-ipam
        app.kubernetes.io/component: service
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      containers:
        - name: server
          image: localhost/ferrule-ipam:v0.1.0
          args:
            - --listen=[::]:50051
            - --health-addr=[::]:9440
            - --tls-cert=/etc/ferrule/grpc/tls.crt
            - --tls-key=/etc/ferrule/grpc/tls.key
            - --tls-ca=/etc/ferrule/grpc/ca.crt
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 9440}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          lifecycle:
            # Cluster DNS may go on naming this pod, and not its successor, for 30 s.
            preStop:
              sleep: {seconds: 35}
          volumeMounts:
            - {name: grpc-tls, mountPath: /etc/ferrule/grpc, readOnly: true}
      volumes:
        - name: grpc-tls
          secret: {secretName: ferrule-ipam-tls, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: ferrule-ipam
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-ipam
    app.kubernetes.io/component: service
spec:
  # Headless: the reconciler spreads its calls over the pods itself.
  clusterIP: None
  selector:
    app.kubernetes.io/name: ferrule-ipam
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ferrule-ipam
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-ipam
spec:
  # Unlike minAvailable, this lets a lone replica be drained.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ferrule-ipam
