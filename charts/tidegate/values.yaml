# Every replica serves the webhooks. One of them, the leader, admits Jobs.
replicas: 2

image:
  repository: tidegate
  # The chart's appVersion if empty.
  tag: ""
  # Pins the image, as in sha256:…
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

log:
  level: info
  format: json

# The Configuration file, in Kueue's format. A change rolls the pods.
# The chart fills in `namespace`, `internalCertManagement` and the name of the Lease.
configuration:
  webhook:
    port: 9443
  health:
    healthProbeBindAddress: ":8081"
  metrics:
    bindAddress: ":8080"
    # Over TLS, and only to those who may get /metrics. With false, any pod can read them over plain HTTP.
    secure: true
  # The API server must reach the visibility API on port 8082, or no namespace can be deleted.
  # `visibilityServer: {bindPort: N}` moves it, and `featureGates: {VisibilityOnDemand: false}` turns it off.

# The same file as text, where Kueue's chart has it. It may be of v1beta1 too.
managerConfig:
  controllerManagerConfigYaml: ""

# Memory grows with the number of Jobs, and a throttled replica delays webhooks, so there are no limits.
resources:
  requests:
    cpu: 500m
    memory: 256Mi

# For an API server that cannot reach the pods' network. The controller's four ports must then be free on the nodes.
hostNetwork: false
# Environment variables of the controller, as in a container.
env: []

priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault

# The CRDs are upgraded with the chart, and stay when it is uninstalled.
crds:
  enabled: true

webhookService:
  port: 443

webhooks:
  # Warn of labelled objects of kinds that are not queued. This takes a rule for every kind, which a cluster may forbid.
  warnOfUnqueuedKinds: true

# Have cert-manager issue the certificate of the webhooks, the visibility API and the metrics.
# Otherwise the controller makes and rotates its own.
certManager:
  enabled: false

# The ServiceAccounts that may read the metrics, as in {name: prometheus-k8s, namespace: monitoring}.
metricsReaders: []

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  # A Secret in this namespace with a reader's token under the key `token`. If empty, Prometheus sends its own.
  tokenSecret: ""
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# The web page, for a team. It has no rights of its own, and asks with each viewer's token.
# It takes `image`, `imagePullSecrets` and `podSecurityContext` from above.
web:
  enabled: false
  replicas: 1
  # A Secret in this namespace with tls.crt and tls.key. If empty, each pod makes a self-signed certificate.
  tlsSecret: ""
  # Serve without TLS. Viewers' tokens then cross the pod network in plain text, unless a mesh encrypts it.
  plainHttp: false
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  podAnnotations: {}
  podLabels: {}

# A ResourceFlavor, a ClusterQueue and a LocalQueue in each namespace, all with this name.
# They are created if missing and are then yours: no upgrade or uninstall touches them.
# A LocalQueue named `default` also takes the Jobs that name no queue.
starterQueue:
  enabled: false
  name: starter
  namespaces: [default]
  quota:
    cpu: 8
    memory: 32Gi
