about: Undoing an edit when one member has been swapped replaces only that one again
cluster: half-way
steps:
  - {include: with-volumes, with: {SIZE: 2}}
  # Holds the change at its second new member.
  - fault: {block-port: {target: $CLUSTER-0003}}
  - edit: {/spec/servers/0/env: [{name: TZ, value: UTC}]}
  - include: approve
  - expect: {rebalances: 1, pods-created: 2}
  - edit: {/spec/servers/0/env: []}
  - {include: approve, with: {SAYS: [$CLUSTER-0002]}}
  - expect: {at-spec: true, phase: settled, claims: 2, pods-created: 3, peak-pods: 3, rebalances: 2}
