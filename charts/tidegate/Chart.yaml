apiVersion: v2
name: tidegate
description: Job queueing with Kueue's API, where Jobs grow back and shrink instead of being evicted
type: application
version: 0.2.0
appVersion: 0.2.0
# For the webhooks' matchConditions and the sleep before a pod stops.
kubeVersion: ">=1.30.0-0"
keywords: [batch, jobs, kueue, queueing, quota]
