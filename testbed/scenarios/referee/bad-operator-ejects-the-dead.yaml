about: The referee names an operator that replaces and ejects a member which is not failed over
cluster: ejector
bed: bare
breaks: [failover-before-replace, failover-before-eject, rebalance-when-ready, never-silent]
steps:
  - {include: by-hand-found, with: {SIZE: 5}}
  - {include: by-hand-join, with: {N: "1"}}
  - {include: by-hand-join, with: {N: "2"}}
  - {include: by-hand-join, with: {N: "3"}}
  - {include: by-hand-join, with: {N: "4"}}
  - rebalance: {known: [0, 1, 2, 3, 4]}
  - expect: {at-spec: true}
  # Exactly one of the two is failed over, by hand.
  - post: {pod: $CLUSTER-0000, path: /settings/autoFailover, form: {enabled: "false"}}
  - kubectl: delete pod $CLUSTER-0003 $CLUSTER-0004
  - post: {pod: $CLUSTER-0000, path: /controller/failOver, form: {otpNode: ns_1@$CLUSTER-0003.$CLUSTER.default.svc}}
  - hold: {seconds: 60, that: {members: 3}}
  - {include: by-hand-join, with: {N: "5"}}
  - {include: by-hand-join, with: {N: "6"}}
  - rebalance: {known: [0, 1, 2, 3, 4, 5, 6], eject: [3, 4]}
