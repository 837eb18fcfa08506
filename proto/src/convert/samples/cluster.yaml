id: eu/shop/cb
uid: uid-1
agent_connected: true
observed_at: 2027-01-01T00:00:01Z
health:
  formed: true
  available: true
  unavailable_because: cb-0000 is lost
  balanced: true
  rebalance_percent: 40
  uuid: uuid-1
  version: {major: 7, minor: 6, patch: 1}
  nodes_wanted: 3
  nodes_ready: 2
  members:
    - {name: cb-0000, class: all, services: [data], image: server, host: host-1, state: active, ready: true, outdated: true}
  buckets: [orders]
report:
  phase: awaiting-approval
  work: upgrading
  summary: 3 nodes wanted
  doing: [create pod cb-0003]
  waits: [{object: cb-0003, what: it starts, since: 2027-01-01T00:00:02Z, deadline: 2027-01-01T00:00:03Z}]
  findings: [{code: no-volume, object: claim, evidence: none fits, remedy: add one, since: 2027-01-01T00:00:04Z}]
  plans: [{id: p1, subject: topology, state: pending, risk: disruptive, title: replace 2 members}]
