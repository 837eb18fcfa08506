about: Waits until the referee and Ballast agree that the cluster is at its spec
steps:
  - expect: {at-spec: true, phase: settled}
