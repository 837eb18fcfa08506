about: Deleting the resource keeps the claims, and applying it again never initialises
cluster: deleted
steps:
  - include: three-wanted
  - include: settled
  - mark
  - kubectl: delete couchbasecluster $CLUSTER
  - expect: {pods: 0}
  - hold: {seconds: 60, that: {claims: 3}}
  - include: three-wanted
  - expect: {finding: {code: leftover-members}, says: [3 nodes wanted, claim $CLUSTER-0000-default-00]}
  - hold: {seconds: 60, that: {claims: 3, pods-created: 0, initialisations: 0}}
