about: Pods that run while their port does not answer
cluster: no-port
steps:
  - fault: {block-port: {target: $CLUSTER}}
  - include: three-wanted
  - expect: {says: [3 nodes wanted, is running but 8091 does not answer]}
  - expect: {finding: {code: pod-unreachable, says: [pod $CLUSTER-0000 is running but 8091 does not answer]}}
  - fault: {clear: {target: $CLUSTER}}
  - expect: {at-spec: true, phase: settled, members: 3, pods-created: 3}
