"""The labels, annotations and finalizer that Tidegate reads and writes."""

GROUP = "kueue.x-k8s.io"
VERSION = "v1beta2"
API_VERSION = f"{GROUP}/{VERSION}"
OWN_GROUP = "tidegate.dev"

# Labels that users put on a Job.
QUEUE_LABEL = f"{GROUP}/queue-name"
PRIORITY_CLASS_LABEL = f"{GROUP}/priority-class"
MAX_EXEC_TIME_LABEL = f"{GROUP}/max-exec-time-seconds"
PREBUILT_WORKLOAD_LABEL = f"{GROUP}/prebuilt-workload-name"

# Annotations that users put on a Job.
MIN_PARALLELISM_ANNOTATION = f"{GROUP}/job-min-parallelism"
COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION = f"{GROUP}/job-completions-equal-parallelism"
RESIZE_ANNOTATION = f"{OWN_GROUP}/resize"
HOLD_ANNOTATION = f"{OWN_GROUP}/hold"

# Kept on a Job by the webhook.
WANTED_PARALLELISM_ANNOTATION = f"{OWN_GROUP}/wanted-parallelism"

# Read by `tidegate simulate` and the sandbox's node.
ARRIVAL_SECONDS_ANNOTATION = f"{OWN_GROUP}/arrival-seconds"
RUN_SECONDS_ANNOTATION = f"{OWN_GROUP}/run-seconds"
STOP_SECONDS_ANNOTATION = f"{OWN_GROUP}/stop-seconds"

# Put on an admitted Job's pods.
POD_SET_LABEL = f"{GROUP}/podset"
LOCAL_QUEUE_LABEL = f"{GROUP}/local-queue-name"
CLUSTER_QUEUE_LABEL = f"{GROUP}/cluster-queue-name"

# Put on a Job's Workload.
JOB_UID_LABEL = f"{GROUP}/job-uid"
CLASS_PRIORITY_ANNOTATION = f"{OWN_GROUP}/class-priority"  # the priority class's value when it was last copied

FINALIZER = f"{GROUP}/resource-in-use"

MAIN_POD_SET = "main"
DEFAULT_LOCAL_QUEUE = "default"
PODS_RESOURCE = "pods"
MULTIKUEUE_CONTROLLER = f"{GROUP}/multikueue"
