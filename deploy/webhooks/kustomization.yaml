# Generated from crates/admission by: FERRULE_WRITE_WEBHOOKS=1 cargo test -p ferrule-admission --test manifests
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- mutating.yaml
- validating.yaml
- host-policy.yaml
- host-policy-binding.yaml
