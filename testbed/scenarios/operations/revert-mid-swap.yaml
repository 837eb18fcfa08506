about: Undoing an edit whose new pod cannot be scheduled removes that pod and needs no rebalance
cluster: reverted
steps:
  - {include: with-volumes, with: {SIZE: 2}}
  - edit: {/spec/servers/0/pod: {spec: {nodeSelector: {disk: none-such}}}}
  - include: approve
  - expect: {finding: {code: pod-unschedulable}, pods-created: 1, members: 2}
  - kubectl: patch couchbasecluster $CLUSTER --type=json -p [{"op":"remove","path":"/spec/servers/0/pod"}]
  - expect: {at-spec: true, phase: settled, claims: 2, pods-created: 1, adds: 0, rebalances: 0}
