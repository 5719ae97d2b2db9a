{{- $configuration := include "tidegate.configuration" . | fromYaml }}
{{- $healthPort := include "tidegate.port" $configuration.health.healthProbeBindAddress | int }}
{{- if not $healthPort }}{{ fail "configuration.health.healthProbeBindAddress: the probes need a port" }}{{ end }}
{{- $liveness := $configuration.health.livenessEndpointName | default "healthz" | trimPrefix "/" }}
{{- $readiness := $configuration.health.readinessEndpointName | default "readyz" | trimPrefix "/" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tidegate.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      {{- /* On the host's network a new pod needs the ports of an old one, unless there is a spare node. */}}
      maxUnavailable: {{ if .Values.hostNetwork }}1{{ else }}0{{ end }}
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "tidegate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "tidegate.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/configuration: {{ toYaml $configuration | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "tidegate.name" . }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      # Time for the sleep below, and for a write in flight to time out before the Lease is released.
      terminationGracePeriodSeconds: 45
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "tidegate.selector" . | nindent 14 }}
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" "imagePullSecrets" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: controller
          image: {{ include "tidegate.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --config=/etc/tidegate/configuration.yaml
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
          {{- with .Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: webhooks
              containerPort: {{ $configuration.webhook.port }}
            {{- with include "tidegate.visibilityPort" . }}
            - name: visibility
              containerPort: {{ . }}
            {{- end }}
            - name: probes
              containerPort: {{ $healthPort }}
            {{- with include "tidegate.port" $configuration.metrics.bindAddress | int }}
            - name: metrics
              containerPort: {{ . }}
            {{- end }}
          startupProbe:
            httpGet: {path: {{ print "/" $liveness | quote }}, port: probes}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: {{ print "/" $readiness | quote }}, port: probes}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: {{ print "/" $liveness | quote }}, port: probes}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Keep answering until the Service has stopped sending reviews here.
            preStop:
              sleep: {seconds: 5}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- include "tidegate.containerSecurity" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: configuration, mountPath: /etc/tidegate, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            {{- if .Values.certManager.enabled }}
            - {name: certificate, mountPath: {{ $configuration.webhook.certDir | quote }}, readOnly: true}
            {{- end }}
      volumes:
        - name: configuration
          configMap: {name: {{ include "tidegate.name" . }}}
        # A key passes through a file on its way into the TLS library.
        - name: scratch
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- if .Values.certManager.enabled }}
        - name: certificate
          secret: {secretName: {{ include "tidegate.secretName" . }}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tidegate.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "tidegate.selector" . | nindent 6 }}
