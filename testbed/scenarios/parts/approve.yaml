about: Reads the pending plan and approves it
with: {RISK: disruptive, SAYS: []}
steps:
  - expect: {plan: {state: pending, risk: $RISK, says: $SAYS}}
  - ballastctl: plan show $PLAN
  - ballastctl: plan approve $PLAN --yes
