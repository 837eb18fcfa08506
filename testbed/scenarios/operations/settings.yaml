about: Quotas and auto-failover settings reach the server, at creation and after an edit
cluster: tuned
steps:
  - include: with-volumes
    with: {SIZE: 2, SETTINGS: {dataServiceMemoryQuota: 300Mi, autoFailoverTimeout: 90s}}
  - expect:
      server: {/pools/default: {/memoryQuota: 300}, /settings/autoFailover: {/enabled: true, /timeout: 90}}
  - edit:
      /spec/cluster:
        {dataServiceMemoryQuota: 512Mi, indexServiceMemoryQuota: 384Mi, autoFailoverTimeout: 5m, autoFailoverMaxCount: 2}
  - expect:
      server:
        /pools/default: {/memoryQuota: 512, /indexMemoryQuota: 384}
        /settings/autoFailover: {/enabled: true, /timeout: 300, /maxCount: 2}
      phase: settled
      pods-created: 0
      rebalances: 0
