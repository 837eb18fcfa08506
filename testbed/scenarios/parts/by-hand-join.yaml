about: Creates a member's pod and adds its node, as an operator would
with: {N: "1"}
steps:
  - {include: by-hand-pod, with: {N: $N}}
  - post:
      pod: $CLUSTER-0000
      path: /controller/addNode
      form: {hostname: $CLUSTER-000$N.$CLUSTER.default.svc, user: Administrator, password: password, services: kv}
