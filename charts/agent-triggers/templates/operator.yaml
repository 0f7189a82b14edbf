{{- $config := dict
  "namespace" .Release.Namespace
  "agentImage" (include "agent-triggers.image" (list . "agent"))
  "imagePullPolicy" .Values.image.pullPolicy
  "excludedNamespaces" .Values.excludedNamespaces
  "runs" .Values.runs
  "bucket" .Values.archive.bucket
  "bucketOptions" .Values.archive.bucketOptions }}
{{- if lt (int .Values.runs.leaseSeconds) 12 }}
{{- fail "runs.leaseSeconds must be at least 12" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-triggers
  namespace: {{ .Release.Namespace }}
  labels: {{- include "agent-triggers.labels" "operator" | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "agent-triggers.labels" "operator" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "agent-triggers.labels" "operator" | nindent 8 }}
    spec:
      serviceAccountName: agent-triggers
      enableServiceLinks: false
      securityContext: {{- include "agent-triggers.podSecurity" . | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "agent-triggers.labels" "operator" | nindent 14 }}
      containers:
        - name: operator
          {{- include "agent-triggers.container" . | nindent 10 }}
          args: [agent_triggers.serve]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: AGENT_TRIGGERS_CONFIG
              value: {{ toJson $config | quote }}
            {{- with .Values.operator.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.operator.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, containerPort: 10250}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
---
{{ include "agent-triggers.service" (list . "agent-triggers" "operator") }}
