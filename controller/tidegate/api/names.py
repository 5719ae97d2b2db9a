"""The labels, annotations and finalizer that Tidegate reads and writes."""

GROUP = "kueue.x-k8s.io"
VERSION = "v1beta2"
API_VERSION = f"{GROUP}/{VERSION}"
OWN_GROUP = "tidegate.dev"

POD_GROUP = "podgroup"  # what stands for the kind in the name of a group

# Labels that users put on a Job.
QUEUE_LABEL = f"{GROUP}/queue-name"
PRIORITY_CLASS_LABEL = f"{GROUP}/priority-class"
MAX_EXEC_TIME_LABEL = f"{GROUP}/max-exec-time-seconds"
PREBUILT_WORKLOAD_LABEL = f"{GROUP}/prebuilt-workload-name"
POD_GROUP_LABEL = f"{GROUP}/pod-group-name"  # on a Pod; also an annotation, for names too long for a label

# Annotations that users put on a Job.
MIN_PARALLELISM_ANNOTATION = f"{GROUP}/job-min-parallelism"
COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION = f"{GROUP}/job-completions-equal-parallelism"
RESIZE_ANNOTATION = f"{OWN_GROUP}/resize"
ELASTIC_POD_SET_ANNOTATION = f"{OWN_GROUP}/elastic-pod-set"
SIZES_ANNOTATION = f"{OWN_GROUP}/sizes"
GROW_AFTER_ANNOTATION = f"{OWN_GROUP}/grow-after-seconds"
HOLD_ANNOTATION = f"{OWN_GROUP}/hold"
BACKFILL_ANNOTATION = f"{OWN_GROUP}/backfill"

# Annotations that users put on the pods of a group.
GROUP_TOTAL_ANNOTATION = f"{GROUP}/pod-group-total-count"
FAST_ADMISSION_ANNOTATION = f"{GROUP}/pod-group-fast-admission"
GROUP_SERVING_ANNOTATION = f"{GROUP}/pod-group-serving"
RETRIABLE_ANNOTATION = f"{GROUP}/retriable-in-group"

# Put on a queued Pod by the webhook.
ADMISSION_GATE = f"{GROUP}/admission"
MANAGED_LABEL = POD_FINALIZER = f"{GROUP}/managed"  # the label is also on our ProvisioningRequests
ROLE_ANNOTATION = f"{GROUP}/role-hash"
SUSPENDING_PARENT_ANNOTATION = f"{GROUP}/pod-suspending-parent"  # by way of a Deployment's or StatefulSet's template
STATEFUL_SET_FRAMEWORK = "statefulset"  # also the value of that annotation on its pods

# Kept on a Job by the webhook.
WANTED_PARALLELISM_ANNOTATION = f"{OWN_GROUP}/wanted-parallelism"
SUBMITTER_ANNOTATION = f"{OWN_GROUP}/submitter"  # copied to its Workload

# On a job while it has a field that we have set only for a shrink.
SHRINKING_ANNOTATION = f"{OWN_GROUP}/shrinking"

# Read by `tidegate simulate` and the sandbox's node.
ARRIVAL_SECONDS_ANNOTATION = f"{OWN_GROUP}/arrival-seconds"
RUN_SECONDS_ANNOTATION = f"{OWN_GROUP}/run-seconds"
RESIZE_SECONDS_ANNOTATION = f"{OWN_GROUP}/resize-seconds"
STOP_SECONDS_ANNOTATION = f"{OWN_GROUP}/stop-seconds"

# Put on an admitted Job's pods.
POD_SET_LABEL = f"{GROUP}/podset"
LOCAL_QUEUE_LABEL = f"{GROUP}/local-queue-name"
CLUSTER_QUEUE_LABEL = f"{GROUP}/cluster-queue-name"
WORKLOAD_ANNOTATION = f"{GROUP}/workload"  # by Kueue
CONTROLLER_UID_LABEL = "batch.kubernetes.io/controller-uid"  # by Kubernetes, unless the Job has a manual selector
JOB_TRACKING_FINALIZER = "batch.kubernetes.io/job-tracking"  # by Kubernetes, which counts only the pods that have it

# Put on a Job's Workload.
JOB_UID_LABEL = f"{GROUP}/job-uid"  # also on its pods, which are counted by it
GROUP_WORKLOAD_ANNOTATION = f"{GROUP}/is-group-workload"  # it is named after a pod group, and owned by its members
EARLIER_JOBS_ANNOTATION = f"{OWN_GROUP}/earlier-job-uids"  # of the StatefulSets whose pods it has taken over
CLASS_PRIORITY_ANNOTATION = f"{OWN_GROUP}/class-priority"  # the priority class's value when it was last copied

# For the ProvisioningRequest admission check: on a Job, on the request and its templates, and on the pods.
PROVISIONING_PARAMETER_PREFIX = f"provreq.{GROUP}/"
REQUEST_DIGEST_ANNOTATION = f"{OWN_GROUP}/request-digest"
CONSUME_REQUEST_ANNOTATION = "autoscaling.x-k8s.io/consume-provisioning-request"
PROVISIONING_CLASS_ANNOTATION = "autoscaling.x-k8s.io/provisioning-class-name"

# Put on an Event that starts, resizes or stops a job: its size from then on.
EVENT_PODS_ANNOTATION = f"{OWN_GROUP}/pods"

# Put on a ClusterQueue that was written in v1beta1.
OLD_SPELLING_ANNOTATION = f"{OWN_GROUP}/v1beta1-spelling"

# On whatever the chart or `run --install` sets up.
INSTALLED_LABELS = {"app.kubernetes.io/name": "tidegate"}
INSTALLED_SELECTOR = ",".join(map("=".join, INSTALLED_LABELS.items()))
CONFIGURATION_KEY = "configuration.yaml"  # in the chart's ConfigMap

FINALIZER = f"{GROUP}/resource-in-use"

TOPOLOGY_GATE = f"{GROUP}/topology"  # holds a pod until it is given a place
HOSTNAME_LABEL = "kubernetes.io/hostname"

MAIN_POD_SET = "main"
DEFAULT_LOCAL_QUEUE = "default"
PODS_RESOURCE = "pods"
MULTIKUEUE_CONTROLLER = f"{GROUP}/multikueue"
PROVISIONING_CONTROLLER = f"{GROUP}/provisioning-request"
