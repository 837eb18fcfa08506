about: A volume mount that names no claim template
cluster: no-template
steps:
  - say: The manifest in the report, as printed, mounts a claim template that it does not have.
  - {include: three-wanted, with: {TEMPLATES: []}}
  - expect:
      finding: {code: invalid-manifest, says: ["spec.servers[0].volumeMounts.default"]}
      says: [3 nodes wanted, no claim template is named couchbase]
      pods-created: 0
  - ballastctl: cluster why $CLUSTER
  - say: We add the template, and the cluster is created.
  - include: three-wanted
  - expect: {at-spec: true, phase: settled, members: 3, pods-created: 3}
