{{- /* Not in crds/, because Helm never upgrades what is there. */}}
{{- if .Values.crds.enabled }}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- with $crd.spec.conversion }}
{{- $service := dict "namespace" $.Release.Namespace "name" (include "tidegate.webhookName" $) "port" $.Values.webhookService.port }}
{{- $_ := mergeOverwrite .webhook.clientConfig.service $service }}
{{- $_ := merge $crd.metadata.annotations (include "tidegate.webhookAnnotations" $ | fromYaml) }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
