about: Asks for three nodes with all six services and volumes, on three hosts
with:
  TEMPLATES:
    - metadata: {name: couchbase}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
steps:
  - cluster:
      image: couchbase/server:7.0.3
      antiAffinity: true
      servers:
        - name: all
          size: 3
          services: [data, index, query, search, eventing, analytics]
          volumeMounts: {default: couchbase}
      volumeClaimTemplates: $TEMPLATES
