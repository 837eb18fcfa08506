id: eu/shop/cb
uid: uid-1
agent_connected: true
observed_at: 2027-01-01T00:07:00Z
health:
  formed: true
  available: true
  unavailable_because: ""
  balanced: true
  uuid: 5f3a
  version: {major: 7, minor: 6, patch: 1}
  nodes_wanted: 3
  nodes_ready: 2
  members:
    - {name: cb-0000, class: all, services: [data, query], image: "server:7.6.1", host: a, state: active, ready: true, outdated: true}
    - {name: cb-0002, class: all, services: [data, query], image: "server:7.6.1", state: starting, ready: false, outdated: false}
  buckets: [orders]
report:
  phase: blocked
  summary: 3 nodes wanted, 2 ready
  doing: ["create pod cb-0002: class all needs 3 members"]
  waits:
    - {object: cb-0002, what: pod cb-0002 is not scheduled, since: 2027-01-01T00:09:15Z, deadline: 2027-01-01T00:14:15Z}
  findings:
    - code: no-volume
      object: claim cb-0002-default-00
      evidence: the only free volume, pv, has class gp2
      remedy: Create a volume of class local-storage.
      since: 2027-01-01T00:08:00Z
  plans: [{id: p1, subject: topology, state: pending, risk: destructive, title: fail over 2 members}]
