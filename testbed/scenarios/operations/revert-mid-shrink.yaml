about: Undoing a shrink stops its rebalance, and a Service that is deleted comes back
cluster: unshrunk
steps:
  - {include: with-volumes, with: {SIZE: 3}}
  - fault: {slow-rebalance: {cluster: $CLUSTER, seconds: 36000}}
  - edit: {/spec/servers/0/size: 2}
  - include: approve
  - expect: {rebalancing: true}
  - fault: {clear: {target: $CLUSTER}}
  - edit: {/spec/servers/0/size: 3}
  - expect: {at-spec: true, phase: settled, members: 3, claims: 3, pods-created: 0}
  - hold: {seconds: 180, that: {members: 3}}
  - kubectl: delete service $CLUSTER-srv
  - expect: {kubectl: {run: "get service $CLUSTER-srv -o name", prints: service/$CLUSTER-srv}}
