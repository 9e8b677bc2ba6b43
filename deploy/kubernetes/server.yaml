apiVersion: apps/v1
kind: Deployment
metadata:
  name: onyx
spec:
  replicas: 1 # docs/hosting.md says what more of them need.
  strategy: {type: Recreate} # Only one node can mount the claim.
  selector:
    matchLabels: {app: onyx}
  template:
    metadata:
      labels: {app: onyx}
    spec:
      serviceAccountName: onyx
      enableServiceLinks: false
      terminationGracePeriodSeconds: 160
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: onyx
          image: localhost/onyx/server:latest
          imagePullPolicy: IfNotPresent
          env:
            - name: ONYX_TOKENS
              valueFrom:
                secretKeyRef: {name: onyx, key: tokens, optional: true}
            - name: ONYX_TOKEN # For a server with one user.
              valueFrom:
                secretKeyRef: {name: onyx, key: token, optional: true}
          ports:
            - {name: http, containerPort: 8000}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: "1", memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/onyx}
            - {name: tmp, mountPath: /tmp}
            - {name: state, mountPath: /var/lib/onyx}
      volumes:
        - {name: config, configMap: {name: onyx}}
        - {name: tmp, emptyDir: {sizeLimit: 8Gi}} # Packages pass through here.
        - {name: state, persistentVolumeClaim: {claimName: onyx-state}}
---
apiVersion: v1
kind: Service
metadata:
  name: onyx
spec:
  selector: {app: onyx}
  ports:
    - {name: http, port: 80, targetPort: http}
