# A class for each kind of work, with data and indexes on volumes of their own, and the logging sidecar.
apiVersion: v1
kind: Secret
metadata:
  name: catalog-admin
stringData:
  username: Administrator
  password: change-me-first
---
apiVersion: couchbase.com/v2
kind: CouchbaseCluster
metadata:
  name: catalog
spec:
  image: couchbase/server:7.6.8
  security:
    adminSecret: catalog-admin
    podSecurityContext:
      fsGroup: 1000
  cluster:
    dataServiceMemoryQuota: 1.5Gi
    indexServiceMemoryQuota: 512Mi
    indexStorageSetting: plasma
  buckets:
    managed: true
    selector:
      matchLabels:
        cluster: catalog
  logging:
    server:
      enabled: true
      configurationName: catalog-logging
  servers:
  - name: data
    size: 3
    services: [data]
    resources:
      requests:
        cpu: 500m
        memory: 2Gi
    volumeMounts:
      default: small
      data: large
  - name: index
    size: 2
    services: [index, search]
    volumeMounts:
      default: small
      index: large
  - name: query
    size: 1
    services: [query]
    pod:
      metadata:
        labels:
          tier: front
    volumeMounts:
      default: small
  volumeClaimTemplates:
  - metadata:
      name: small
    spec:
      resources:
        requests:
          storage: 5Gi
  - metadata:
      name: large
    spec:
      resources:
        requests:
          storage: 50Gi
---
apiVersion: couchbase.com/v2
kind: CouchbaseBucket
metadata:
  name: products
  labels:
    cluster: catalog
spec:
  memoryQuota: 1Gi
  replicas: 2
  storageBackend: magma
  evictionPolicy: fullEviction
