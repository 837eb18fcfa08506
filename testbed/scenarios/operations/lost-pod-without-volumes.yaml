about: A deleted pod without volumes is failed over and replaced under a new name
cluster: replaced
steps:
  - {include: without-volumes, with: {SIZE: 3}}
  # So that only Ballast can have failed it over.
  - edit: {/spec/cluster/autoFailoverTimeout: 3600s}
  - expect: {server: {/settings/autoFailover: {/timeout: 3600}}}
  - kubectl: delete pod $CLUSTER-0002
  - expect: {at-spec: true, phase: settled, failovers: 1, pods-created: 1, peak-pods: 3, rebalances: 1}
  - kubectl: get pod $CLUSTER-0000 $CLUSTER-0001 $CLUSTER-0003
