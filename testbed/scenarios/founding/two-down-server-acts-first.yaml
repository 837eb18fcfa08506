about: The server has failed over one of two dead nodes before Ballast looks
cluster: looks-late
bed: own
steps:
  - include: without-volumes
  - fault: {kill-agent: {stay-down: true}}
  - kubectl: delete pod $CLUSTER-0001 $CLUSTER-0002
  - expect: {failovers: 1}
  - fault: {start-agent: {}}
  - include: accept-the-loss
  - expect: {failovers: 2}
