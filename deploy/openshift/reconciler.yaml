apiVersion: apps/v1
kind: Deployment
metadata:
  name: ferrule-reconciler
  namespace: ferrule-system
spec:
  template:
    spec:
      containers:
        - name: server
          args:
            - --front-end=openshift
            - --host-selector=https://ferrule-host-selector:50051
            - --health-addr=[::]:9440
            - --tls-cert=/etc/ferrule/grpc/tls.crt
            - --tls-key=/etc/ferrule/grpc/tls.key
            - --tls-ca=/etc/ferrule/grpc/ca.crt
          ports:
            - {containerPort: 9443, $patch: delete}
          volumeMounts:
            - {mountPath: /etc/ferrule/webhook, $patch: delete}
      volumes:
        - {name: webhook-tls, $patch: delete}
