{{/* The entries of generated/kinds.yaml that `integrations` enables, as `Frameworks` chooses them. */}}
{{- define "tidegate.kinds" -}}
{{- $integrations := (include "tidegate.settings" . | fromYaml).integrations | default dict -}}
{{- $known := .Files.Get "generated/kinds.yaml" | fromYaml -}}
{{- $listed := $integrations.frameworks | default (list "batch/job") -}}
{{- $wanted := $listed -}}
{{- range $known.builtIn }}{{ if has .framework $listed }}{{ $wanted = concat $wanted .needs }}{{ end }}{{ end -}}
{{- $enabled := list }}{{ $described := list }}{{ $replaced := list }}{{ $children := list -}}
{{- range $integrations.descriptions -}}
{{- $api := splitList "/" .apiVersion }}{{ $framework := print (first $api) "/" (lower .kind) -}}
{{- $entry := toJson $known.described | replace "$API.GROUP" (first $api) | replace "$VERSION" (last $api) | replace "$PLURAL" .plural | fromJson -}}
{{- $described = append $described (set $entry "listed" (has $framework $listed)) -}}
{{- $replaced = append $replaced $framework -}}
{{- $children = append $children (dig "children" "framework" "" .) -}}
{{- end -}}
{{- range $known.builtIn -}}
{{- if and (has .framework $wanted) (not (has .framework $replaced)) }}{{ $children = concat $children .children }}{{ end -}}
{{- end -}}
{{- range $known.builtIn -}}
{{- if and (or (kindIs "invalid" $integrations.frameworks) (has .framework $wanted)) (not (has .framework $replaced)) -}}
{{- $enabled = append $enabled (set . "listed" (has .framework $listed)) -}}
{{- else if and (has .framework $children) (not (has .framework $replaced)) -}}
{{- /* Only watched: no webhook is called for it, and batch users get no right to it. */ -}}
{{- $enabled = append $enabled (dict "rights" (omit .rights "user")) -}}
{{- end -}}
{{- end -}}
{{- concat $enabled $described | toYaml -}}
{{- end }}

{{/* The webhooks' rules for the enabled kinds, as `registration.job_rules` gives them. */}}
{{- define "tidegate.jobRules" -}}
{{- $all := (include "tidegate.settings" . | fromYaml).manageJobsWithoutQueueName -}}
{{- $labelled := list }}{{ $unlabelled := list }}{{ $starting := list }}{{ $created := list }}{{ $scaled := list -}}
{{- range include "tidegate.kinds" . | fromYamlArray -}}
{{- if not .webhook }}{{ continue }}{{ end -}}
{{- $creation := set (deepCopy .webhook) "operations" (list "CREATE") -}}
{{- $labelled = append $labelled .webhook -}}
{{- $scaled = concat $scaled .scale -}}
{{- if .listed }}{{ $unlabelled = append $unlabelled (ternary .webhook $creation (not (empty $all))) }}{{ end -}}
{{- if eq .framework "batch/job" }}{{ $starting = list .webhook }}{{ else }}{{ $created = append $created $creation }}{{ end -}}
{{- end -}}
{{- $scheduled := list -}}
{{- range $starting }}{{ $scheduled = list (set (deepCopy .) "resources" (list "cronjobs")) }}{{ end -}}
{{- dict "scheduled" $scheduled "labelled" $labelled "unlabelled" $unlabelled "starting" $starting "created" $created "scaled" ($scaled | default list) | toYaml -}}
{{- end }}

{{/* The condition under which a labelled Job may not be queued. */}}
{{- define "tidegate.unmanagedNamespace" -}}
{{- $queuesJobs := (include "tidegate.jobRules" . | fromYaml).starting -}}
{{- if or (not $queuesJobs) (hasKey (include "tidegate.settings" . | fromYaml) "managedJobsNamespaceSelector") }}true
{{- else }}request.namespace in ["kube-system", "{{ .Release.Namespace }}"]{{ end -}}
{{- end }}

{{/* The rules of every role, with what the enabled kinds add to them. */}}
{{- define "tidegate.rules" -}}
{{- $rules := tpl (.Files.Get "generated/rules.yaml") . | fromYaml -}}
{{- $parts := dict "controller" "controller" "batchUser" "user" "batchAdmin" "user" "clusterViewer" "viewer" -}}
{{- range $kind := include "tidegate.kinds" . | fromYamlArray -}}
{{- range $role, $part := $parts -}}
{{- $_ := set $rules $role (concat (get $rules $role) (get $kind.rights $part | default list)) -}}
{{- end -}}
{{- end -}}
{{- toYaml $rules -}}
{{- end }}
