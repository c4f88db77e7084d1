apiVersion: apps/v1
kind: Deployment
metadata:
  name: ferrule-ipam-netbox
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-ipam-netbox
    app.kubernetes.io/component: service
    app.kubernetes.io/part-of: ferrule
spec:
  # Never two at once: only the process that sent a write knows that NetBox may yet carry it out.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: ferrule-ipam-netbox
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ferrule-ipam-netbox
        app.kubernetes.io/component: service
        app.kubernetes.io/part-of: ferrule
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      nodeSelector:
        kubernetes.io/os: linux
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
          image: localhost/ferrule-ipam-netbox:v0.1.0
          args:
            - --listen=[::]:50051
            - --health-addr=[::]:9440
            - --tls-cert=/etc/ferrule/grpc/tls.crt
            - --tls-key=/etc/ferrule/grpc/tls.key
            - --tls-ca=/etc/ferrule/grpc/ca.crt
            - --netbox-token-file=/etc/ferrule/netbox/token
          envFrom:
            - configMapRef: {name: ferrule-netbox}
          ports:
            - {name: grpc, containerPort: 50051}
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
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: grpc-tls, mountPath: /etc/ferrule/grpc, readOnly: true}
            - {name: netbox, mountPath: /etc/ferrule/netbox, readOnly: true}
      volumes:
        - name: grpc-tls
          secret: {secretName: ferrule-ipam-netbox-tls, defaultMode: 0440}
        - name: netbox
          secret: {secretName: ferrule-netbox, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: ferrule-ipam-netbox
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-ipam-netbox
    app.kubernetes.io/component: service
    app.kubernetes.io/part-of: ferrule
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: ferrule-ipam-netbox
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ferrule-ipam-netbox
  namespace: ferrule-system
  labels:
    app.kubernetes.io/name: ferrule-ipam-netbox
    app.kubernetes.io/part-of: ferrule
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ferrule-ipam-netbox
