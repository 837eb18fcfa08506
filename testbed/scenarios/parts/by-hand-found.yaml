about: Applies a manifest and initialises its first node, as an operator would
with: {SIZE: 2}
steps:
  - cluster: {image: "couchbase/server:7.6.1", servers: [{name: all, size: $SIZE, services: [data]}]}
  - apply:
      - apiVersion: v1
        kind: Service
        metadata: {name: $CLUSTER}
        spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {couchbase_cluster: $CLUSTER}}
  - include: by-hand-pod
  - post:
      pod: $CLUSTER-0000
      path: /clusterInit
      form:
        {hostname: $CLUSTER-0000.$CLUSTER.default.svc, username: Administrator, password: password, port: SAME, services: kv}
