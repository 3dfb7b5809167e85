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
    # none, PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM, or mTLS for a client
    # certificate. AWS_MSK_IAM takes its role from serviceAccountName.
    type: none
    # The user for PLAIN and SCRAM, or the OAuth client id.
    username: ""
    # A Secret with the password, the OAuth client secret, or the certificate and its private key.
    existingSecret: ""
    # The key of the password or client secret.
    passwordKey: password
    # The key of the certificate, in PEM.
    certificateKey: user.crt
    # The key of the private key, in PEM.
    privateKeyKey: user.key
    # For OAUTHBEARER.
    oauth:
      # The OAuth server's token endpoint.
      tokenUrl: ""
      # The scopes to ask it for, joined by spaces.
      scope: ""
      # The audience to ask it for.
      audience: ""
      # SASL extensions, such as logicalCluster=lkc-1,identityPoolId=pool-2.
      extensions: ""
      # A Secret with the CAs to trust for that server, if not the system's.
      existingCaSecret: ""
      # Its key, in PEM.
      caKey: ca.crt

# Each becomes a variable of docs/settings.md: maxSeries is GCSTREAM_MAX_SERIES. Others may be
# added, such as logsTopic, replicationFactor, fields, thresholds, clientConfig and acceptLoss.
settings:
  # Prefix of every topic, the group and the transactional ids. Not a Kubernetes namespace.
  namespace: gc
  # The most workers that can share the work. Fixed for the life of that namespace.
  partitions: 4

# Each team's thresholds, owner, objectives and mutes. See docs/policy.md.
policy:
  # Every rule that matches a JVM applies, and a later one wins. An edit restarts no worker.
  rules: []
  # rules:
  #   - match: {env: prod, app: "kafka-*"}
  #     owner: team-streaming
  #     thresholds: {long_pause_seconds: 0.2}
  #     require: ["pause_p99_seconds<0.1"]
  #   - match: {app: nightly-etl}
  #     mute:
  #       - {code: long-pause, until: 2027-03-01, reason: a batch job}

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
# Of the workers, serve and the topic Job. On OpenShift, an id that is left at 10001 is left out.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
# An existing ServiceAccount for the workers, serve and the topic Job, such as one with an IAM role.
serviceAccountName: ""
# More variables for the workers, serve and the topic Job, as in a container's env.
extraEnv: []
# More labels for the workers' pods.
podLabels: {}
# More annotations for them.
podAnnotations: {}
# Where the workers, serve and the topic Job may run.
nodeSelector: {}
# The taints that they bear.
tolerations: []
# The workers' affinity. They already prefer different nodes.
affinity: {}
# The workers' priority class.
priorityClassName: ""

# `gcstream serve`, which keeps the history and answers the API. See docs/history.md.
serve:
  # Whether to run it.
  enabled: true
  # Where people reach its pages, as https://gc.example.com or https://tools.example.com/gc. Alerts
  # and dashboards link there. If empty, http://127.0.0.1:9470, as with `kubectl port-forward`.
  externalUrl: ""
  # The Dockerfile's target `serve`. It is pulled as the workers' image is.
  image:
    # If empty, image.repository.
    repository: ""
    # If empty, the workers' tag with -serve after it.
    tag: ""
  # A Kafka login with the reader's ACLs, of kafka.auth's type and keys. If empty, the workers'.
  auth: {username: "", existingSecret: ""}
  # What each request to the API must send.
  token:
    # A Secret with a token of 16 characters or more. If empty, the chart makes one and keeps it.
    # Set it with `helm template` or Argo CD, which would make a new token each time.
    existingSecret: ""
    # The key of the token.
    key: token
  # The host names of a proxy that signs users in. The chart then makes no token, so let only the
  # proxy and Prometheus in, with networkPolicy.serveFrom.
  proxyHosts: []
  # The volume, which `helm uninstall` leaves. There is none with a ClickHouse server.
  persistence:
    # docs/performance.md gives the disk that a JVM needs. It can grow if its class allows that.
    size: 20Gi
    # If empty, the cluster's default class.
    storageClass: ""
    # A claim of yours to use instead.
    existingClaim: ""
  # A ClickHouse server to keep the history in, instead of the volume.
  clickhouse:
    # As https://HOST:8443/DATABASE, with no credentials.
    url: ""
    # The user, if not `default`.
    username: ""
    # A Secret with that user's password.
    existingSecret: ""
    # The key of the password.
    passwordKey: password
    # A Secret with the CAs to trust, if not the system's.
    existingCaSecret: ""
    # Its key, in PEM.
    caKey: ca.crt
  # How many days it keeps what.
  keepDays:
    # Events, samples and stacks.
    events: 14
    # The workers' own windows.
    windows: 45
    # Hourly windows, runs and findings. No fewer days than for the workers' windows.
    hours: 400
  # What a core and a GiB cost for an hour, as {coreHour: 0.04, gibHour: 0.005}.
  prices: {}
  # It needs 1 GiB. The limit leaves room for the commands that you run in its pod.
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 2Gi}
  # More labels for its pod.
  podLabels: {}
  # More annotations for it.
  podAnnotations: {}

# Lets a drain take one worker at a time. It leaves out serve, whose one pod would block a drain.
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
  # How long a JVM that hangs or dies in trouble alerts, if it neither logs again nor is replaced.
  troubleSeconds: 14400
  # When alerts fire. policy.rules can change all but the last three for some JVMs. Use --set-json
  # to give a fraction.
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
    # For this long a JVM's alert stands for the trouble that spreads to the rest of its app.
    spreadSeconds: 3600
    # How far the pipeline may be behind. Past 30 s, workers export no load.
    behindSeconds: 30
    # The share of input records, in percent, that may be unreadable.
    unreadablePercent: 5
    # How far the history may be behind. Keep it well under the sink topics' retention.
    historyBehindSeconds: 900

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
  # How long lag must stay low before a worker goes. Each partition that moves is restored.
  scaleDownSeconds: 1800
  # For AWS_MSK_IAM, the cluster's region, if the brokers' names don't tell it.
  awsRegion: ""

# Limits the workers to their metrics port, DNS, Kafka, the schema registry and the source of tokens.
# It limits serve to its own port, the same peers and its ClickHouse server.
networkPolicy:
  # Whether to create it.
  enabled: false
  # Peers that may scrape. If empty, all.
  metricsFrom: []
  # Peers that may reach serve. Its metrics share the API's port, so list Prometheus. If empty, all.
  serveFrom: []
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
  # Another listener of the same cluster, with the same kafka.tls. If empty, kafka.brokers.
  brokers: []
  # A login of its own, with kafka.auth's keys. If empty, the workers'. Give it a type of its own
  # if theirs is OAUTHBEARER or AWS_MSK_IAM.
  auth: {type: "", username: "", existingSecret: ""}
  # Of each pod.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 384Mi}
  # Whether each pod first checks, with the workers' image, that it may write the input topic.
  checkAccess: true
  # Of its container. If empty, it has no privileges, except on OpenShift, where it needs them.
  securityContext: {}
  # The nodes to ship from.
  nodeSelector: {kubernetes.io/os: linux}
  # JVMs run on tainted nodes too.
  tolerations: [{operator: Exists}]

# A DaemonSet that finds each node's JVMs, and sends their GC logs or counters: docs/agent.md.
# It sees the node's processes as root, which only the privileged Pod Security level allows.
agent:
  # Whether to run it.
  enabled: false
  # Whether it turns on GC logs and records the JVMs that leak. Otherwise it only reads.
  attach: false
  # The apps to watch, as shop-*. If empty, all.
  only: []
  # The env label of JVMs that give none. If empty, a pod's namespace, or prod outside pods.
  env: ""
  # An existing namespace for it, so that the workers' can stay restricted. Its Secrets go there.
  namespace: ""
  # An existing ServiceAccount there, for MSK's IAM or OpenShift's security context constraints.
  serviceAccountName: ""
  # A login of its own, with kafka.auth's keys. If empty, the workers'.
  auth: {username: "", existingSecret: ""}
  # Of each pod. Reading a recording takes more than watching.
  resources:
    requests: {cpu: 20m, memory: 96Mi}
    limits: {memory: 1Gi}
  # The nodes to watch.
  nodeSelector: {kubernetes.io/os: linux}
  # JVMs run on tainted nodes too.
  tolerations: [{operator: Exists}]
