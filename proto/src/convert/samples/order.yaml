id: 5
cluster: cb
uid: uid-1
revision: 9
steps:
  - {reason: first, plan: p1, step: {AcceptSpec: {topology: t1}}}
  - {reason: r, step: CreateServices}
  - {reason: r, step: {CreateMember: {member: cb-0003, class: all, replaces: cb-0000}}}
  - {reason: r, step: {CreatePod: {member: cb-0001}}}
  - {reason: r, step: {DeletePod: {member: cb-0001}}}
  - {reason: r, step: {DeleteMember: {member: cb-0001}}}
  - {reason: r, step: {OpenGate: {member: cb-0001}}}
  - {reason: r, step: {Initialise: {member: cb-0001}}}
  - {reason: r, step: {RecordCluster: {uuid: uuid-1}}}
  - {reason: r, step: RecordFormed}
  - {reason: r, step: {AddNode: {member: cb-0003, via: cb-0001}}}
  - {reason: r, step: {FailOver: {members: [cb-0000], forced: true, loss: {orders: {lost: 102, total: 1024}}}}}
  - {reason: r, step: {Recover: {member: cb-0001, recovery: Full}}}
  - {reason: r, step: {Eject: {member: cb-0001}}}
  - {reason: r, step: {Retire: {member: cb-0001, lost: true}}}
  - {reason: r, step: {Rebalance: {moves: {incoming: [cb-0003], outgoing: [cb-0000]}}}}
  - {reason: r, step: StopRebalance}
  - {reason: r, step: {ConcludeRebalance: {outcome: Succeeded}}}
  - {reason: r, step: {ConcludeRebalance: {outcome: {Failed: {reason: stopped}}}}}
  - {reason: r, step: StartAgain}
  - {reason: r, step: ResetAttempts}
  - {reason: r, step: {RebuildLedger: {uuid: uuid-1}}}
  - {reason: r, step: {MarkRetired: {member: cb-0001}}}
  - {reason: r, step: {CreateBucket: {name: orders, values: {ramQuotaMB: "256"}}}}
  - {reason: r, step: {Configure: {object: bucket orders, values: {maxTTL: "60"}}}}
