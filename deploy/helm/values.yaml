# No image is published. Build the Dockerfile and push it to a registry of yours.
image:
  # Where you pushed it, without the tag.
  repository: gcstream
  # If empty, the chart's appVersion.
  tag: ""
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent
# Names of Secrets that hold registry logins, for every pod.
imagePullSecrets: []

# The existing cluster. Every Secret named here must be in the release's namespace.
kafka:
  # Each is host:port. KEDA connects from its own namespace, so give whole names.
  brokers: ["kafka:9092"]
  # Encryption.
  tls:
    # Whether the listener speaks TLS.
    enabled: false
    # A Secret with the CAs to trust, if not the system's.
    existingSecret: ""
    # Its key, in PEM.
    caKey: ca.crt
  # The workers' login. The keys' defaults are Strimzi's.
  auth:
    # none, PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, or mTLS for a client certificate.
    type: none
    # The user, for PLAIN and SCRAM.
    username: ""
    # A Secret with the password, or with the certificate and its private key.
    existingSecret: ""
    # The key of the password.
    passwordKey: password
    # The key of the certificate, in PEM.
    certificateKey: user.crt
    # The key of the private key, in PEM.
    privateKeyKey: user.key

# Each becomes a variable of docs/settings.md: maxSeries is GCSTREAM_MAX_SERIES. Others may be
# added, such as logsTopic, replicationFactor, fields, thresholds, windowSeconds and logLevel.
settings:
  # Prefix of every topic, the group and the transactional ids. Not a Kubernetes namespace.
  namespace: gc
  # The most workers that can share the work. Fixed for the life of that namespace.
  partitions: 4

# For settings.sinkFormat=confluent.
schemaRegistry:
  # Its address, with no credentials.
  url: ""
  # The user for basic authentication.
  username: ""
  # A Secret with that user's password.
  existingSecret: ""
  # The key of the password.
  passwordKey: password
  # A Secret with the CAs to trust, if not public ones.
  existingCaSecret: ""
  # Its key, in PEM.
  caKey: ca.crt

# Workers, at most settings.partitions. Not used with KEDA.
replicas: 2
# RollingUpdate, or Recreate for a version that changes the format of the stored state.
updateStrategy: RollingUpdate
# Of each worker. It uses one core at most, so it needs no CPU limit.
resources:
  requests: {cpu: 250m, memory: 384Mi}
  limits: {memory: 2Gi}
# Of the workers and the topic Job. On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
# More variables for the workers and the topic Job, as in a container's env.
extraEnv: []
# More labels for the workers' pods.
podLabels: {}
# More annotations for them.
podAnnotations: {}
# Where the workers and the topic Job may run.
nodeSelector: {}
# The taints that they bear.
tolerations: []
# The workers' affinity. They already prefer different nodes.
affinity: {}
# The workers' priority class.
priorityClassName: ""

# Lets a drain take one worker at a time.
podDisruptionBudget:
  # Whether to create it.
  enabled: true

# Creates the topics before each install and upgrade. The workers then create none.
topicJob:
  # Whether to run it.
  enabled: false
  # A login of its own, of kafka.auth's type and keys. If empty, the workers'.
  auth: {username: "", existingSecret: ""}

# Needs prometheus-operator.
serviceMonitor:
  # Whether to create it.
  enabled: false
  # kube-prometheus-stack selects on `release: ITS_RELEASE_NAME`.
  labels: {}
  # Time between scrapes, 1m at most: the rules take a few silent minutes for an outage.
  interval: 15s

# A PrometheusRule with the alerts of docs/alerts.md. Needs prometheus-operator.
alerts:
  # Whether to create it.
  enabled: false
  # kube-prometheus-stack selects on `release: ITS_RELEASE_NAME`.
  labels: {}
  # Put before each runbook_url: the address at which your copy of this repository is served.
  runbookBaseUrl: ""
  # How long a JVM that hangs or dies in trouble pages, if it neither logs again nor is replaced.
  troubleSeconds: 14400
  # When alerts fire. The workers get the two critical ones too. --set-json can give a fraction.
  thresholds:
    # gc_tot_load, in percent, that is a warning.
    loadWarningPercent: 10
    # gc_tot_load, in percent, that is critical.
    loadCriticalPercent: 25
    # The least JVM time behind a load that is believed. One JVM has at most 300 s.
    minObservedSeconds: 60
    # Time until a leak fills the heap that is a warning.
    heapExhaustionWarningSeconds: 86400
    # Time until a leak fills the heap that is critical.
    heapExhaustionCriticalSeconds: 3600
    # This many JVMs of an app with the same trouble raise one alert, for the app.
    widespreadJvms: 2
    # This many apps with the same trouble on one host alone raise one alert, for the host.
    badHostApps: 2
    # For this long a JVM's page stands for the trouble that spreads to the rest of its app.
    spreadSeconds: 3600
    # How far the pipeline may be behind. Past 30 s, workers export no load.
    behindSeconds: 30
    # The share of input records, in percent, that may be unreadable.
    unreadablePercent: 5

# A ConfigMap for each dashboard, for Grafana's sidecar.
dashboards:
  # Whether to create them.
  enabled: false
  # Where the sidecar looks, if not in the release's namespace.
  namespace: ""
  # What it selects on.
  labels: {grafana_dashboard: "1"}
  # Such as the sidecar's folder annotation.
  annotations: {}

# Scales the workers on their group's lag. Needs KEDA 2.13 or later.
keda:
  # Whether to scale.
  enabled: false
  # The fewest workers.
  minReplicas: 1
  # The most. If 0, settings.partitions.
  maxReplicas: 0
  # Waiting records for each worker. The default takes one 7 to 15 s to read.
  lagThreshold: 200000
  # How long lag must stay low before a worker goes. Each change makes all restore their state.
  scaleDownSeconds: 1800

# Limits the workers to their metrics port, DNS, Kafka and the schema registry.
networkPolicy:
  # Whether to create it.
  enabled: false
  # Peers that may scrape. If empty, all.
  metricsFrom: []
  # Peers that are Kafka. If empty, any address, on the ports in kafka.brokers.
  kafkaTo: []
  # More egress rules, as for brokers that advertise other ports.
  extraEgress: []

# A DaemonSet that ships the output of the container named in a pod's gcstream/container annotation.
# It reads host paths as root, which only the privileged Pod Security level allows.
filebeat:
  # Whether to run it.
  enabled: false
  # An existing namespace for it, so that the workers' can stay restricted. Its Secrets go there.
  namespace: ""
  # Filebeat 9.1 or later.
  image: elastic/filebeat:9.5.4
  # A login of its own, of kafka.auth's type and keys. If empty, the workers'.
  auth: {username: "", existingSecret: ""}
  # Of each pod.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 384Mi}
  # The nodes to ship from.
  nodeSelector: {kubernetes.io/os: linux}
  # JVMs run on tainted nodes too.
  tolerations: [{operator: Exists}]
