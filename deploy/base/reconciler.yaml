# every-pod.yaml adds the probes, tolerations and security settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ferrule-reconciler
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-reconciler
    app.kubernetes.io/component: controller
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ferrule-reconciler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ferrule-reconciler
        app.kubernetes.io/component: controller
    spec:
      serviceAccountName: ferrule-reconciler
      terminationGracePeriodSeconds: 30
      containers:
        - name: server
          image: localhost/ferrule-reconciler:v0.1.0
          args:
            - --host-selector=https://ferrule-host-selector:50051
            - --ipam=https://ferrule-ipam:50051
            - --data-renderer=https://ferrule-data-renderer:50051
            - --health-addr=[::]:9440
            - --tls-cert=/etc/ferrule/grpc/tls.crt
            - --tls-key=/etc/ferrule/grpc/tls.key
            - --tls-ca=/etc/ferrule/grpc/ca.crt
            - --webhook-cert-dir=/etc/ferrule/webhook
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: http, containerPort: 9440}
          # No memory limit: the caches grow with the fleet.
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          lifecycle:
            # A webhook that does not answer refuses the write. So this pod goes on answering until
            # every API server's node has taken it out of the Service.
            preStop:
              sleep: {seconds: 10}
          volumeMounts:
            - {name: grpc-tls, mountPath: /etc/ferrule/grpc, readOnly: true}
            - {name: webhook-tls, mountPath: /etc/ferrule/webhook, readOnly: true}
      volumes:
        - name: grpc-tls
          secret: {secretName: ferrule-reconciler-tls, defaultMode: 0440}
        - name: webhook-tls
          secret: {secretName: ferrule-webhook-tls, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: ferrule-webhook
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-reconciler
    app.kubernetes.io/component: controller
spec:
  selector:
    app.kubernetes.io/name: ferrule-reconciler
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ferrule-reconciler
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-reconciler
spec:
  # Unlike minAvailable, this lets a lone replica be drained.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ferrule-reconciler
