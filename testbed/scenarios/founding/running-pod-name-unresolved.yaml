about: Pods that run while their names do not resolve
cluster: no-name
steps:
  - fault: {withhold-dns: {target: $CLUSTER}}
  - include: three-wanted
  - expect: {says: [3 nodes wanted, name does not resolve]}
  - expect: {finding: {code: name-unresolved, says: [$CLUSTER-000]}}
  - fault: {clear: {target: $CLUSTER}}
  - expect: {at-spec: true, phase: settled, members: 3, pods-created: 3}
