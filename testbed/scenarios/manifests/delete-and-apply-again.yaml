about: Deleting the resource keeps the claims, and applying it again resumes the same cluster
cluster: resumed
steps:
  - {include: with-volumes, with: {SIZE: 2}}
  - kubectl: delete couchbasecluster $CLUSTER
  - expect: {pods: 0}
  - hold: {seconds: 60, that: {claims: 2}}
  - {include: with-volumes, with: {SIZE: 2}}
  - expect: {at-spec: true, claims: 2, peak-pods: 2}
  # The referee fails the scenario if a node is initialised again.
  - kubectl: get pod $CLUSTER-0000 $CLUSTER-0001
