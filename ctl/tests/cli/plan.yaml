plan:
  id: p1
  cluster: eu/shop/cb
  uid: uid-1
  subject: topology
  target: t1
  title: fail over 2 members
  state: pending
  note: it waits for approval
  effects:
    - {kind: fail-over, members: [cb-0001, cb-0002], forced: false, loss: {orders: {lost: 102, total: 1024}}, by_policy: false}
    - {kind: grow, class: all, size: 5}
    - {kind: repair, member: cb-0001}
    - {kind: remove, member: cb-0004}
  remaining:
    - {action: fail over cb-0001 and cb-0002, reason: both are lost, risk: destructive}
    - {action: create member cb-0005, reason: it takes the place of cb-0001, risk: safe}
  retry_requested: false
  lapsed: []
  created_at: 2027-01-01T00:08:00Z
steps:
  - action: stop the rebalance
    reason: members are down
    risk: safe
    outcome: failed
    detail: no answer
    sent_at: 2027-01-01T00:08:01Z
    ended_at: 2027-01-01T00:08:02Z
