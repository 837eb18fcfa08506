about: A bad edit is named by field and reason, harms no member and holds up no other cluster
cluster: bad-edit
steps:
  - {include: with-volumes, with: {SIZE: 2, SETTINGS: {autoFailoverTimeout: 900s}}}
  - edit: {/spec/servers/0/volumeMounts/default: misspelt, /spec/servers/0/size: 1}
  - expect:
      finding: {code: invalid-manifest}
      says: ["spec.servers[0].volumeMounts.default", no claim template is named misspelt]
  - {include: with-volumes, with: {CLUSTER: bystander, SIZE: 1}}
  - kubectl: delete pod $CLUSTER-0001
  - expect: {pods-created: 1, members: 2, claims: 2, failovers: 0, rebalances: 0, finding: {code: invalid-manifest}}
  - edit: {/spec/servers/0/volumeMounts/default: couchbase, /spec/servers/0/size: 2}
  - expect: {at-spec: true, phase: settled, pods-created: 1, rebalances: 0}
