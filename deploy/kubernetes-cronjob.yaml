# Runs one cycle of `desilt auto` every hour. See docs/scheduling.md.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: desilt
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 3300
      template:
        spec:
          restartPolicy: Never
          # A commit that is under way gets a minute to finish.
          terminationGracePeriodSeconds: 90
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
          containers:
            - name: desilt
              image: registry.example.com/desilt:0.1.0
              args: [auto, "s3://lake", --once, --budget, 40m, --memory, 2GB, --temp-dir, /tmp]
              envFrom:
                - secretRef:
                    name: desilt
                    optional: true
              resources:
                requests: {cpu: "2", memory: 4Gi}
                # Plans and the tables' metadata come on top of --memory.
                limits: {memory: 4Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
              volumeMounts:
                - {name: scratch, mountPath: /tmp}
          volumes:
            - {name: scratch, emptyDir: {}}
