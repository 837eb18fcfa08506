about: A claim that no volume can satisfy
cluster: catalog
bed: own
steps:
  - say: |
      The report: a user asked for three nodes. After eight minutes there was one pod, and the official operator's
      last log line was "Creating pod". The StorageClass had no provisioner, and the only volume was of another class.
  - apply:
      - apiVersion: storage.k8s.io/v1
        kind: StorageClass
        metadata: {name: local-storage}
        provisioner: kubernetes.io/no-provisioner
        volumeBindingMode: WaitForFirstConsumer
  - {include: local-volume, with: {NAME: pv, CLASS: gp2}}
  - include: three-wanted
    with:
      TEMPLATES:
        - metadata: {name: couchbase}
          spec: {storageClassName: local-storage, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - expect:
      finding: {code: no-volume}
      says:
        - 3 nodes wanted
        - claim $CLUSTER-0000-default-00 asks for class local-storage
        - the only free volume, pv, has class gp2, and 3 are needed
  - say: Ballast gives the cause at once. The conditions, an Event and the agent's log say the same.
  - ballastctl: cluster why $CLUSTER
  - mark
  - hold: {seconds: 60, that: {pods-created: 0, members: 0}}
  - say: We add a volume of the right class on each host, and do nothing to the cluster.
  - {include: local-volume, with: {NAME: local-0, HOST: host-0}}
  - {include: local-volume, with: {NAME: local-1, HOST: host-1}}
  - {include: local-volume, with: {NAME: local-2, HOST: host-2}}
  - expect: {at-spec: true, phase: settled, members: 3, peak-pods: 3, claims: 3}
  - ballastctl: cluster list
