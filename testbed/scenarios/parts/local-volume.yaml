about: A PersistentVolume of 1Gi that is pinned to one host
with: {NAME: pv, CLASS: local-storage, HOST: host-0}
steps:
  - apply:
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: $NAME}
        spec:
          storageClassName: $CLASS
          capacity: {storage: 1Gi}
          accessModes: [ReadWriteOnce]
          local: {path: /mnt/$NAME}
          nodeAffinity:
            required:
              nodeSelectorTerms:
                - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [$HOST]}]
