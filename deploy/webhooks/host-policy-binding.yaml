# Generated from crates/admission by: FERRULE_WRITE_WEBHOOKS=1 cargo test -p ferrule-admission --test manifests
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-metal3
  name: ferrule-protected-hosts
spec:
  policyName: ferrule-protected-hosts
  validationActions:
  - Deny
