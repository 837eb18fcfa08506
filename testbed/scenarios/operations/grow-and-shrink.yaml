about: Growing runs at once, and shrinking waits for approval
cluster: sizes
steps:
  - {include: with-volumes, with: {SIZE: 2}}
  - edit: {/spec/servers/0/size: 4}
  - expect: {at-spec: true, phase: settled, members: 4, pods-created: 2, rebalances: 1}
  - mark
  - edit: {/spec/servers/0/size: 3}
  - expect: {phase: awaiting-approval}
  - hold: {seconds: 30, that: {members: 4, rebalances: 0}}
  - include: approve
  - expect: {at-spec: true, phase: settled, members: 3, claims: 3, pods-created: 0, rebalances: 1}
