plan:
  id: p1
  cluster: eu/shop/cb
  uid: uid-1
  subject: bucket orders
  target: t1
  title: change everything
  state: superseded
  note: the manifest has changed
  effects:
    - {kind: grow, class: all, size: 3}
    - {kind: repair, member: cb-0000}
    - {kind: balance}
    - {kind: replace, member: cb-0000, to: d2, changes: [env changed]}
    - {kind: remove, member: cb-0001}
    - {kind: give-up, member: cb-0002}
    - {kind: drop-service, service: index}
    - {kind: fail-over, members: [cb-0000], forced: true, loss: {orders: {lost: 102, total: 1024}}, by_policy: true}
    - {kind: start-again, uuid: uuid-1}
    - {kind: prioritize-uptime}
    - {kind: create-bucket, name: orders}
    - {kind: change, object: bucket orders, field: maxTTL, from: 0s, to: 60s, risk: destructive, consequence: expiry}
  lapsed: [{kind: overwrite, member: cb-0002}]
  remaining: [{action: rebalance, reason: unbalanced, risk: disruptive}]
  verdict: {approved: true, by: admin, at: 2027-01-01T00:00:02Z, comment: fine}
  retry_requested: true
  created_at: 2027-01-01T00:00:01Z
  ended_at: 2027-01-01T00:00:05Z
steps:
  - action: create pod cb-0000
    reason: it has none
    risk: safe
    outcome: failed
    detail: quota exceeded
    sent_at: 2027-01-01T00:00:03Z
    ended_at: 2027-01-01T00:00:04Z
