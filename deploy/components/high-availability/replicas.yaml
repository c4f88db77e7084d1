apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  replicas: 2
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          # A rule would leave a replica pending, and its budget shut, while a node is replaced.
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/part-of: ferrule
          # Counts only the pods of this server, and of this revision.
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
