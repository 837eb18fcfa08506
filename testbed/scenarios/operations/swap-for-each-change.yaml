about: A change of resources, env or image swaps each member once
cluster: changes
steps:
  - {include: with-volumes, with: {SIZE: 2, VERSION: 7.2.4}}
  - edit: {/spec/servers/0/resources: {requests: {memory: 2Gi}}}
  - {include: approve, with: {SAYS: [resources]}}
  - expect:
      phase: settled
      pods-created: 2
      kubectl:
        run: get pods -l couchbase_cluster=$CLUSTER -o jsonpath={.items[*].spec.containers[0].resources.requests.memory}
        prints: 2Gi 2Gi
  - edit: {/spec/servers/0/env: [{name: TZ, value: UTC}]}
  - {include: approve, with: {SAYS: [env]}}
  - expect: {at-spec: true, phase: settled, pods-created: 4}
  - edit: {/spec/image: "couchbase/server:7.6.8"}
  - {include: approve, with: {SAYS: ["couchbase/server:7.6.8"]}}
  - expect: {at-spec: true, phase: settled, pods-created: 6, peak-pods: 3, rebalances: 6, claims: 2}
