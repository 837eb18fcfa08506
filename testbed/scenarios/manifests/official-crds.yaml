about: Ballast creates, swaps and explains itself under the official CRDs
cluster: official
bed: own
crds-from: BALLAST_OFFICIAL_CRDS
steps:
  - {include: with-volumes, with: {SIZE: 2}}
  - kubectl: wait couchbasecluster $CLUSTER --for condition=Available --timeout 60s
  - edit: {/spec/logging: {server: {enabled: true}}}
  - expect: {phase: awaiting-approval, says: [2 nodes wanted]}
  - include: approve
  - expect: {at-spec: true, phase: settled, pods-created: 2, peak-pods: 3, rebalances: 2}
