# With ReadWriteOnce, there is one replica, and the sandboxes that may use packages share one node.
# To lift either limit, give the claim ReadWriteMany and a storage class that has working file locks.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: onyx-state # Callers' files, the key that signs their links, and kept sessions.
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi} # `quota` for each of twenty callers, and the sessions' `store`.
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: onyx-packages # Sets of packages. Onyx finds this and the next by `volume` under [packages].
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 8Gi} # `cache`, and two sets on their way in.
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: onyx-packages-index
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
