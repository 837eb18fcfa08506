about: A bucket is created and tuned at once, loses replicas only with approval, and must fit the quota
cluster: buckets
steps:
  - {include: with-volumes, with: {SIZE: 2, SETTINGS: {dataServiceMemoryQuota: 512Mi}}}
  - bucket: {name: carts, memoryQuota: 100Mi, replicas: 1}
  - expect: {at-spec: true, server: {/pools/default/buckets/carts: {/quota/rawRAM: 104857600, /replicaNumber: 1}}}
  - bucket: {name: carts, memoryQuota: 200Mi, replicas: 1, compressionMode: active}
  - expect: {server: {/pools/default/buckets/carts: {/quota/rawRAM: 209715200, /compressionMode: active}}}
  - bucket: {name: carts, memoryQuota: 200Mi, replicas: 0, compressionMode: active}
  - expect: {phase: awaiting-approval, server: {/pools/default/buckets/carts: {/replicaNumber: 1}}}
  - {include: approve, with: {SAYS: [bucket carts, replicas]}}
  - expect: {at-spec: true, phase: settled, server: {/pools/default/buckets/carts: {/replicaNumber: 0}}}
  - bucket: {name: huge, memoryQuota: 400Mi}
  - expect: {finding: {code: quota-exceeded, says: [huge, "512"]}, pods-created: 0}
