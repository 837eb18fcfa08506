about: With two of five members down, nothing happens until a person accepts the loss; then one rebalance repairs
with: {WHILE_PENDING: [], WHILE_REPAIRING: [], CREATED_BEFORE: 0}
steps:
  - expect:
      plan: {state: pending, risk: destructive, says: [of 1024 vBuckets of bucket default]}
  - $WHILE_PENDING
  - say: |
      Ballast creates, adds and rebalances nothing while a member is down and not failed over. The bucket has one
      replica, so some vBuckets had both copies on the dead nodes. That is for a person to accept. We let three
      minutes of server time pass, longer than the server's own auto-failover timeout.
  - hold: {seconds: 180, that: {pods-created: $CREATED_BEFORE, adds: 0, rebalances: 0}}
  - expect:
      plan: {state: pending, risk: destructive, says: [of 1024 vBuckets of bucket default]}
  - ballastctl: cluster why $CLUSTER
  - ballastctl: plan show $PLAN
  - say: A plain approval is not enough for a plan that loses data.
  - refused: {ballastctl: plan approve $PLAN --yes, says: --accept-data-loss}
  - expect: {plan: {state: pending}, pods-created: $CREATED_BEFORE, adds: 0, rebalances: 0}
  - ballastctl: plan approve $PLAN --accept-data-loss --yes
  - $WHILE_REPAIRING
  - expect: {at-spec: true, phase: settled, members: 5, pods-created: 2, peak-pods: 5, rebalances: 1}
