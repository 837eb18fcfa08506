about: Pods that run while their port does not answer
cluster: no-port
steps:
  - say: The pod in the report was in fact Running, which points to a pod that the operator could not reach.
  - fault: {block-port: {target: $CLUSTER}}
  - include: three-wanted
  - expect: {says: [3 nodes wanted, is running but 8091 does not answer]}
  - say: A healthy server can be slow to open its port, so this starts as a wait, and becomes a finding at its deadline.
  - expect: {finding: {code: pod-unreachable, says: [pod $CLUSTER-0000 is running but 8091 does not answer]}}
  - ballastctl: cluster why $CLUSTER
  - say: We open the port. The same three pods become the cluster.
  - fault: {clear: {target: $CLUSTER}}
  - expect: {at-spec: true, phase: settled, members: 3, pods-created: 3}
