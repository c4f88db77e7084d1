# Generated from crates/api by: FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests
apiVersion: kustomize.config.k8s.io/v1beta1
commonAnnotations:
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
  kustomize.toolkit.fluxcd.io/prune: disabled
kind: Kustomization
patches:
- patch: "{\"kind\":\"Any\",\"metadata\":{\"annotations\":{\"cert-manager.io/inject-ca-from\":\"ferrule-system/ferrule-webhook\"},\"name\":\"any\"}}"
  target:
    labelSelector: cluster.x-k8s.io/provider=infrastructure-metal3
resources:
- infrastructure.cluster.x-k8s.io_metal3clusters.yaml
- infrastructure.cluster.x-k8s.io_metal3clustertemplates.yaml
- infrastructure.cluster.x-k8s.io_metal3dataclaims.yaml
- infrastructure.cluster.x-k8s.io_metal3datas.yaml
- infrastructure.cluster.x-k8s.io_metal3datatemplates.yaml
- infrastructure.cluster.x-k8s.io_metal3machines.yaml
- infrastructure.cluster.x-k8s.io_metal3machinetemplates.yaml
- infrastructure.cluster.x-k8s.io_metal3remediations.yaml
- infrastructure.cluster.x-k8s.io_metal3remediationtemplates.yaml
- ipam.metal3.io_ipaddresses.yaml
- ipam.metal3.io_ipclaims.yaml
- ipam.metal3.io_ippools.yaml
