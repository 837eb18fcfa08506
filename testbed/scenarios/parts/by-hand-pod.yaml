about: Creates a member's pod, as an operator would
with: {N: "0"}
steps:
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata:
          name: $CLUSTER-000$N
          labels: {couchbase_cluster: $CLUSTER, couchbase_node_conf: all}
        spec:
          hostname: $CLUSTER-000$N
          subdomain: $CLUSTER
          restartPolicy: Never
          containers: [{name: couchbase-server, image: "couchbase/server:7.6.1"}]
