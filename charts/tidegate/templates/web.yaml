{{- $web := include "tidegate.web" . | fromYaml }}
{{- if $web.enabled }}
{{- if not (include "tidegate.visibilityPort" .) }}
{{- fail "web.enabled: the page asks the visibility API, which featureGates.VisibilityOnDemand turns off" }}
{{- end }}
{{- if and $web.tlsSecret $web.plainHttp }}{{ fail "web: set either tlsSecret or plainHttp" }}{{ end }}
{{- $scheme := include "tidegate.webScheme" . }}
# No role is bound to it, and its token is not mounted.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tidegate.webMetadata" . | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tidegate.webMetadata" . | nindent 2 }}
spec:
  replicas: {{ $web.replicas }}
  selector:
    matchLabels:
      {{- include "tidegate.webSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "tidegate.webLabels" . | fromYaml) ($web.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $web.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "tidegate.name" . }}-web
      automountServiceAccountToken: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- $scheduling := pick $web "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- range $field, $value := merge $scheduling (pick .Values "imagePullSecrets") }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: web
          image: {{ include "tidegate.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - web
            - --shared
            - --address=*
            - --port=8433
            {{- if $web.tlsSecret }}
            - --tls-dir=/certificate
            {{- else if $web.plainHttp }}
            - --plain-http
            {{- end }}
          ports:
            - {name: page, containerPort: 8433}
          startupProbe:
            httpGet: {path: /healthz, port: page, scheme: {{ upper $scheme }}}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /healthz, port: page, scheme: {{ upper $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: page, scheme: {{ upper $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Keep answering until the Service has stopped sending viewers here.
            preStop:
              sleep: {seconds: 5}
          resources:
            {{- toYaml $web.resources | nindent 12 }}
          securityContext:
            {{- include "tidegate.containerSecurity" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            # The usual place of the CA, with no token beside it.
            - {name: cluster-ca, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            {{- if $web.tlsSecret }}
            - {name: certificate, mountPath: /certificate, readOnly: true}
            {{- end }}
      volumes:
        - name: cluster-ca
          configMap: {name: kube-root-ca.crt}
        # A key passes through a file on its way into the TLS library.
        - name: scratch
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- with $web.tlsSecret }}
        - name: certificate
          secret: {secretName: {{ quote . }}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tidegate.webMetadata" . | nindent 2 }}
  {{- with $web.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $web.service.type }}
  selector:
    {{- include "tidegate.webSelector" . | nindent 4 }}
  ports:
    - {name: {{ $scheme }}, appProtocol: {{ $scheme }}, port: {{ include "tidegate.webPort" . }}, targetPort: page}
{{- end }}
