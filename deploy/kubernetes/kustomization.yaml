# Give each member a line of "name" = "secret" in a file outside this repository. After applying:
#   kubectl -n onyx create secret generic onyx --from-file=tokens=$HOME/tokens.toml
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: onyx
resources: [namespace.yaml, rbac.yaml, volumes.yaml, server.yaml]
configMapGenerator:
  - name: onyx
    files: [images.toml]
