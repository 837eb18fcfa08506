about: A valid field that has no effect is named in a finding, and holds nothing up
cluster: unheeded
steps:
  - {include: with-volumes, with: {SIZE: 1}}
  - edit: {/spec/xdcr: {managed: true}}
  - expect: {finding: {code: field-not-acted-on, says: [spec.xdcr]}, at-spec: true, phase: settled, pods-created: 0}
