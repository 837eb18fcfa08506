about: A rejected plan changes nothing and is not offered again
cluster: rejected
steps:
  - {include: with-volumes, with: {SIZE: 2}}
  - edit: {/spec/servers/0/env: [{name: TZ, value: UTC}]}
  - expect: {plan: {state: pending}}
  - ballastctl: plan reject $PLAN --yes
  - expect: {finding: {code: plan-rejected}}
  - hold: {seconds: 60, that: {plan: {state: rejected}, members: 2, pods-created: 0, rebalances: 0}}
  - kubectl: wait couchbasecluster $CLUSTER --for condition=Available --timeout 0
  - edit: {/spec/servers/0/env: []}
  - expect: {at-spec: true, phase: settled, pods-created: 0, rebalances: 0}
