# Three members that outlive their pods, on the default StorageClass, and one bucket.
apiVersion: v1
kind: Secret
metadata:
  name: shop-admin
stringData:
  username: Administrator
  password: change-me-first
---
apiVersion: couchbase.com/v2
kind: CouchbaseCluster
metadata:
  name: shop
spec:
  image: couchbase/server:7.6.8
  security:
    adminSecret: shop-admin
    podSecurityContext:
      fsGroup: 1000 # The server runs as 1000 and must be able to write to its volumes.
  cluster:
    dataServiceMemoryQuota: 512Mi
    autoFailoverTimeout: 30s
  buckets:
    managed: true
    selector:
      matchLabels:
        cluster: shop
  servers:
  - name: all
    size: 3
    services: [data, index, query]
    volumeMounts:
      default: couchbase
  volumeClaimTemplates:
  - metadata:
      name: couchbase
    spec:
      resources:
        requests:
          storage: 10Gi
---
apiVersion: couchbase.com/v2
kind: CouchbaseBucket
metadata:
  name: orders
  labels:
    cluster: shop
spec:
  memoryQuota: 256Mi
  replicas: 1
