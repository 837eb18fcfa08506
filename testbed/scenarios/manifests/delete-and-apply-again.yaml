about: Deleting the resource keeps the claims, and applying it again brings the same cluster back
cluster: deleted
steps:
  - include: three-wanted
  - include: settled
  - mark
  - kubectl: delete couchbasecluster $CLUSTER
  - expect: {pods: 0}
  - hold: {seconds: 60, that: {claims: 3}}
  - include: three-wanted
  - expect: {at-spec: true, phase: settled, members: 3, claims: 3, pods-created: 3, initialisations: 0, adds: 0}
  - mark
  - kubectl: delete configmap $CLUSTER-ballast-ledger
  - expect: {kubectl: {run: "get configmap $CLUSTER-ballast-ledger -o name", prints: configmap/$CLUSTER-ballast-ledger}}
  - edit: {/spec/servers/0/size: 2}
  - include: approve
  - expect: {at-spec: true, phase: settled, members: 2, claims: 2, pods-created: 0, initialisations: 0}
