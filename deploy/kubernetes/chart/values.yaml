# Build it from ../Containerfile, and push it to a registry that your nodes can reach.
image: gangway:0.1.0
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Gangway binds the pods that name one of these. The webhook routes pods to the first.
schedulerNames: [gangway, volcano, yunikorn, scheduler-plugins-scheduler]
# It serves the namespaces that have all of these labels.
namespaces: {}
# Node labels, such as a rack's and a zone's. A gang goes into the smallest domain that holds it.
topology: [topology.kubernetes.io/zone]
# The content of gangway.yaml.
config: {}

# More than one needs store.postgresSecret. One leads, and the others stand by.
replicas: 1

# The volume with the jobs' history and the accounts' usage. It outlives the release.
store:
  size: 10Gi
  # Empty is the cluster's default. Use a block device, not NFS.
  storageClassName: ""
  # A claim of your own to use instead.
  existingClaim: ""
  # The group that the volume is handed to. It is left out on OpenShift, which picks one.
  fsGroup: 65532
  # A Secret whose key `url` names a PostgreSQL database. That is then the store, and there is no volume.
  postgresSecret: ""

# sbatch and srun, in pods.
batch:
  enabled: false
  # The chart makes it. Empty is the release's namespace with -batch after it.
  namespace: ""
  clusterDomain: cluster.local
  # For each partition, what its pods have beyond the defaults: the fields of a pod's spec, with `container` for
  # the job's own. Its image is Gangway's unless it says otherwise, and must have Gangway installed.
  partitions:
    batch: {}

# The Secrets with the kubeconfigs that MultiKueueClusters name, and their namespace, which must exist.
multikueue:
  namespace: kueue-system
  secrets: []

# The API, /metrics and the dashboard, over TLS, behind the Service RELEASE-http.
http:
  enabled: false
  # On a cluster that has only IPv6, "::".
  address: 0.0.0.0
  port: 7422
  # A Secret with tls.crt and tls.key. Without one, each pod signs its own, which does not name the Service.
  certificateSecret: ""

rbac:
  # To run Volcano's Job it must create pods, and create and read Secrets, in every namespace.
  volcanoJobs: true

webhook:
  enabled: false
  # Who makes its certificate: helm, cert-manager or openshift.
  certificates: helm
  # While Gangway is down, Fail refuses new queued work in the namespaces that opted in. Ignore lets it pass the queue.
  failurePolicy: Fail
  port: 8443

resources:
  requests: {cpu: 500m, memory: 256Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
