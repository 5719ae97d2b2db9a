{{- $name := include "tidegate.name" . }}
{{- if .Values.certManager.enabled }}
# A CA of its own, so that renewing the serving certificate does not change what the API server trusts.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "tidegate.metadata" (list . "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "tidegate.metadata" (list . "-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  secretName: {{ $name }}-ca
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "tidegate.metadata" (list . "-ca") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "tidegate.metadata" (list . "-webhook") | nindent 2 }}
spec:
  dnsNames: [{{ include "tidegate.serverName" . }}]
  privateKey: {algorithm: ECDSA}
  secretName: {{ include "tidegate.secretName" . }}
  issuerRef: {name: {{ $name }}-ca}
{{- else }}
# The controller fills this in. It is here so that an uninstall deletes the keys.
apiVersion: v1
kind: Secret
metadata:
  {{- include "tidegate.metadata" (list . "-webhook-cert") | nindent 2 }}
{{- end }}
