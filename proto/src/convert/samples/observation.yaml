name: cb
uid: uid-1
observed_at: 2027-01-01T00:00:01.001Z
deleting: true
wanted:
  paused: true
  nodes: 3
  spec:
    topology: &topology
      recovery_policy: PrioritizeUptime
      classes:
        all:
          size: 3
          definition: &definition
            id: d1
            class: all
            services: [data, index, query, search, eventing, analytics]
            image: couchbase/server:7.6.1
            version: &version {major: 7, minor: 6, patch: 1}
            persistent: true
            claims: 2
            aspects: {env: e1}
    config: &config
      cluster settings: {memoryQuota: "512"}
      auto-failover settings: {timeout: "120"}
      index settings: {storageMode: plasma}
      bucket orders: {replicaNumber: "1"}
    manages_buckets: true
    unusable_buckets: [broken]
  problems: [{kind: not-acted-on, object: CouchbaseCluster/cb, field: spec.xdcr, message: no effect}]
admin_secret: {Unusable: {name: auth, problem: no password}}
ledger:
  Present:
    revision: 9
    next_member: 4
    cluster_uuid: uuid-1
    founder: cb-0000
    formed: true
    accepted: *topology
    size_before: 2
    members:
      cb-0003:
        definition: *definition
        stage: Joining
        replaces: cb-0000
        created_at: 2027-01-01T00:00:02Z
        host: host-1
        keep_claims: true
    rebalance:
      moves: &moves {incoming: [cb-0003], outgoing: [cb-0000]}
      topology: t1
      requested_at: 2027-01-01T00:00:03Z
      counters_before: &counters {started: 8, succeeded: 4, failed: 3, stopped: 1}
    retry: *moves
    attempts:
      cb-0000: &attempts
        class: all
        setbacks: [{kind: MemberLost, at: 2027-01-01T00:00:04Z}]
        newcomers: 1
        reason: lost
    balancing: *attempts
missing_services: [cb-srv]
facts:
  cb-0000:
    pod:
      uid: pod-1
      created_at: 2027-01-01T00:00:05Z
      host: host-2
      phase: {Running: {since: 2027-01-01T00:00:06Z}}
      terminating: true
      gate_open: true
    claims: [{name: cb-0000-default-00, state: Bound, class: fast, size_bytes: 10737418240, retired: true}]
    host: NotReady
    departure: Unreported
    probe: {Joined: {uuid: uuid-1, sees_down: [cb-0001]}}
    down_since: 2027-01-01T00:00:07Z
    origin:
      uuid: uuid-1
      definition: {id: d1, class: all, services: [data], image: server, persistent: true, claims: 1, aspects: {}}
storage:
  Known:
    classes: [{name: fast, provisions: true}]
    free_volumes: [{name: pv, class: gp2, size_bytes: 1073741824}]
server:
  Known:
    level: {major: 7, minor: 6, patch: 0}
    nodes:
      cb-0000:
        membership: {Recovering: Delta}
        membership_since: 2027-01-01T00:00:08Z
        status: Warmup
        unproven_since: 2027-01-01T00:00:09Z
        version: *version
    orchestrator: cb-0001
    activity: {Rebalancing: {percent: 40}}
    balanced: true
    counters: *counters
    last_rebalance: {message: not_all_nodes_are_ready_yet}
    buckets: {orders: {ready: true, shares: [{holders: [cb-0000, cb-0001], vbuckets: 1024}]}}
    config: *config
    steady_since: 2027-01-01T00:00:10Z
running: [StopRebalance]
refusals:
  - step: {AddNode: {member: cb-0003, via: cb-0001}}
    kind: NameUnresolved
    message: nxdomain
    first_at: 2027-01-01T00:00:11Z
    last_at: 2027-01-01T00:00:12Z
    count: 2
