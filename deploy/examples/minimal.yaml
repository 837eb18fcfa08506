# Three members without volumes. A member's data goes with its pod, so this is for trying things out.
apiVersion: v1
kind: Secret
metadata:
  name: minimal-admin
stringData:
  username: Administrator
  password: change-me-first
---
apiVersion: couchbase.com/v2
kind: CouchbaseCluster
metadata:
  name: minimal
spec:
  image: couchbase/server:7.6.8
  security:
    adminSecret: minimal-admin
  servers:
  - name: all
    size: 3
    services: [data, index, query]
