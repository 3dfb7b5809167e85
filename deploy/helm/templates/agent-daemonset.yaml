{{- /* An upgrade with --reuse-values may have no such value. */}}
{{- if (.Values.agent).enabled }}
{{- $agent := .Values.agent }}
{{- $role := list . $agent.auth }}
{{- $files := include "gcstream.files" $role | fromYamlArray }}
{{- /* To see other users' processes and read their files. To attach, it must also signal a JVM,
connect as its user, and delete its recording and its log. */}}
{{- $capabilities := list "SYS_PTRACE" "DAC_READ_SEARCH" }}
{{- if $agent.attach }}
{{- $capabilities = list "SYS_PTRACE" "DAC_OVERRIDE" "FOWNER" "KILL" "SETUID" "SETGID" }}
{{- end }}
{{- $container := include "gcstream.container" $role | fromYaml }}
{{- $_ := set $container.securityContext.capabilities "add" $capabilities }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ printf "%s-agent" (include "gcstream.name" .) | quote }}
  namespace: {{ $agent.namespace | default .Release.Namespace | quote }}
  labels: {{- include "gcstream.labels" (list . "agent") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "gcstream.selector" (list . "agent") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "gcstream.labels" (list . "agent") | nindent 8 }}
    spec:
      # It reaches a JVM's files through /proc, and needs no API token.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with $agent.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      # Kubernetes gives capabilities only to root.
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      {{- include "gcstream.pullSecrets" . | indent 6 }}
      nodeSelector: {{- toYaml $agent.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml $agent.tolerations | nindent 8 }}
      containers:
        - name: agent
          {{- toYaml $container | nindent 10 }}
          args:
            - agent
            - --state=/var/lib/gcstream-agent
            {{- if $agent.attach }}
            - --attach
            {{- end }}
            {{- range $agent.only }}
            - {{ include "gcstream.literal" (print "--only=" .) }}
            {{- end }}
          env:
            - name: GCSTREAM_HOST
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            {{- with $agent.env }}
            - name: GCSTREAM_ENV
              value: {{ include "gcstream.literal" . }}
            {{- end }}
            {{- range $name, $value := include "gcstream.environment" $role | fromYaml }}
            - name: {{ $name }}
              value: {{ include "gcstream.literal" $value }}
            {{- end }}
          resources: {{- toYaml $agent.resources | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/gcstream-agent}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            {{- if $files }}
            {{- include "gcstream.secretsMount" . | nindent 12 }}
            {{- end }}
      volumes:
        # On the node, so that JVMs keep their names and their hour of rest under a new pod.
        - name: state
          hostPath:
            path: /var/lib/{{ include "gcstream.globalName" . }}-agent
            type: DirectoryOrCreate
        # The names of its folders give each pod's namespace.
        - name: pod-logs
          hostPath: {path: /var/log/pods}
        {{- with $files }}
        {{- include "gcstream.secretsVolume" . | nindent 8 }}
        {{- end }}
{{- end }}
