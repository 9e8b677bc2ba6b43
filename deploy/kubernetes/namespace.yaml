apiVersion: v1
kind: Namespace
metadata:
  name: onyx
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sandboxes-deny-all
spec:
  podSelector:
    matchLabels: {onyx.role: sandbox}
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: onyx
spec:
  hard:
    pods: "64"
    limits.cpu: "64"
    limits.memory: 132Gi
