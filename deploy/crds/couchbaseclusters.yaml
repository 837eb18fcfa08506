# Generated. To regenerate: UPDATE_CRDS=1 cargo test -p ballast-manifest crds
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: couchbaseclusters.couchbase.com
spec:
  group: couchbase.com
  names:
    kind: CouchbaseCluster
    listKind: CouchbaseClusterList
    plural: couchbaseclusters
    shortNames:
    - cbc
    singular: couchbasecluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.currentVersion
      name: Version
      type: string
    - jsonPath: .status.size
      name: Size
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Available")].reason
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Balanced")].status
      name: Balanced
      type: string
    - jsonPath: .status.clusterId
      name: UUID
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        description: A Couchbase Server cluster that Ballast runs.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The cluster as it should be.
            properties:
              antiAffinity:
                description: Keeps the cluster's pods on separate hosts.
                type: boolean
              autoResourceAllocation:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  cpuLimits:
                    x-kubernetes-preserve-unknown-fields: true
                  cpuRequests:
                    x-kubernetes-preserve-unknown-fields: true
                  enabled:
                    type: boolean
                  overheadMemory:
                    x-kubernetes-preserve-unknown-fields: true
                  overheadPercent:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              autoscaleStabilizationPeriod:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              backup:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  annotations:
                    x-kubernetes-preserve-unknown-fields: true
                  image:
                    x-kubernetes-preserve-unknown-fields: true
                  imagePullSecrets:
                    x-kubernetes-preserve-unknown-fields: true
                  labels:
                    x-kubernetes-preserve-unknown-fields: true
                  managed:
                    type: boolean
                  nodeSelector:
                    x-kubernetes-preserve-unknown-fields: true
                  objectEndpoint:
                    x-kubernetes-preserve-unknown-fields: true
                  resources:
                    x-kubernetes-preserve-unknown-fields: true
                  s3Secret:
                    x-kubernetes-preserve-unknown-fields: true
                  selector:
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    x-kubernetes-preserve-unknown-fields: true
                  useIAMRole:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              buckets:
                description: Where the cluster's buckets are declared.
                properties:
                  enableBucketMigrationRoutines:
                    description: Accepted, but Ballast does not act on it yet.
                    type: boolean
                  managed:
                    description: Whether buckets follow the bucket resources of this namespace.
                    type: boolean
                  selector:
                    description: Which of those resources. Without it, all.
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  synchronize:
                    description: Accepted, but Ballast does not act on it yet.
                    type: boolean
                type: object
              cluster:
                description: The server's settings.
                properties:
                  allowFailoverEphemeralNoReplicas:
                    description: Accepted, but Ballast does not act on it yet.
                    type: boolean
                  analytics:
                    description: Accepted, but Ballast does not act on it yet.
                    properties:
                      numReplicas:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  analyticsServiceMemoryQuota:
                    description: Memory on each member that runs the service. The default is "1Gi".
                    x-kubernetes-preserve-unknown-fields: true
                  appTelemetry:
                    description: Accepted, but Ballast does not act on it yet.
                    properties:
                      enabled:
                        type: boolean
                      maxScrapeClientsPerNode:
                        x-kubernetes-preserve-unknown-fields: true
                      scrapeIntervalSeconds:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  autoCompaction:
                    description: Accepted, but Ballast does not act on it yet.
                    properties:
                      databaseFragmentationThreshold:
                        properties:
                          percent:
                            x-kubernetes-preserve-unknown-fields: true
                          size:
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      magmaFragmentationPercentage:
                        x-kubernetes-preserve-unknown-fields: true
                      parallelCompaction:
                        x-kubernetes-preserve-unknown-fields: true
                      timeWindow:
                        x-kubernetes-preserve-unknown-fields: true
                      tombstonePurgeInterval:
                        type: string
                      viewFragmentationThreshold:
                        properties:
                          percent:
                            x-kubernetes-preserve-unknown-fields: true
                          size:
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                  autoFailoverMaxCount:
                    description: How many members the server may fail over. The default is 1.
                    maximum: 100
                    minimum: 1
                    type: integer
                  autoFailoverOnDataDiskIssues:
                    description: Has the server fail over a member whose disk keeps failing.
                    type: boolean
                  autoFailoverOnDataDiskIssuesTimePeriod:
                    description: How long the disk must fail. The default is "120s".
                    type: string
                  autoFailoverServerGroup:
                    description: Accepted, but Ballast does not act on it yet.
                    type: boolean
                  autoFailoverTimeout:
                    description: How long the server waits for a silent member. The default is "120s".
                    type: string
                  clusterName:
                    description: The name that the console shows. Without it, the resource's name.
                    type: string
                  data:
                    description: Accepted, but Ballast does not act on it yet.
                    properties:
                      auxIOThreads:
                        x-kubernetes-preserve-unknown-fields: true
                      diskUsageLimit:
                        properties:
                          enabled:
                            type: boolean
                          percent:
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      minReplicasCount:
                        x-kubernetes-preserve-unknown-fields: true
                      nonIOThreads:
                        x-kubernetes-preserve-unknown-fields: true
                      readerThreads:
                        x-kubernetes-preserve-unknown-fields: true
                      tcpKeepAliveIdle:
                        x-kubernetes-preserve-unknown-fields: true
                      tcpKeepAliveInterval:
                        x-kubernetes-preserve-unknown-fields: true
                      tcpKeepAliveProbes:
                        x-kubernetes-preserve-unknown-fields: true
                      tcpUserTimeout:
                        x-kubernetes-preserve-unknown-fields: true
                      writerThreads:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  dataServiceMemoryQuota:
                    description: Memory on each member that runs the service. The default is "256Mi".
                    x-kubernetes-preserve-unknown-fields: true
                  eventingServiceMemoryQuota:
                    description: Memory on each member that runs the service. The default is "256Mi".
                    x-kubernetes-preserve-unknown-fields: true
                  indexServiceMemoryQuota:
                    description: Memory on each member that runs the service. The default is "256Mi".
                    x-kubernetes-preserve-unknown-fields: true
                  indexStorageSetting:
                    description: >-
                      How indexes are stored, unless indexer is present. The default is
                      "memory_optimized".
                    enum:
                    - memory_optimized
                    - plasma
                    type: string
                  indexer:
                    description: The index service's settings.
                    properties:
                      deferBuild:
                        description: Accepted, but Ballast does not act on it yet.
                        type: boolean
                      enablePageBloomFilter:
                        description: Accepted, but Ballast does not act on it yet.
                        type: boolean
                      enableShardAffinity:
                        description: Accepted, but Ballast does not act on it yet.
                        type: boolean
                      logLevel:
                        description: Accepted, but Ballast does not act on it yet.
                        x-kubernetes-preserve-unknown-fields: true
                      maxRollbackPoints:
                        description: Accepted, but Ballast does not act on it yet.
                        x-kubernetes-preserve-unknown-fields: true
                      memorySnapshotInterval:
                        description: Accepted, but Ballast does not act on it yet.
                        type: string
                      numReplica:
                        description: Accepted, but Ballast does not act on it yet.
                        x-kubernetes-preserve-unknown-fields: true
                      redistributeIndexes:
                        description: Accepted, but Ballast does not act on it yet.
                        type: boolean
                      stableSnapshotInterval:
                        description: Accepted, but Ballast does not act on it yet.
                        type: string
                      storageMode:
                        description: >-
                          How indexes are stored. Even its default beats indexStorageSetting. The default
                          is "memory_optimized".
                        enum:
                        - memory_optimized
                        - plasma
                        type: string
                      threads:
                        description: Accepted, but Ballast does not act on it yet.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  query:
                    description: Accepted, but Ballast does not act on it yet.
                    properties:
                      backfillEnabled:
                        type: boolean
                      cboEnabled:
                        type: boolean
                      cleanupClientAttemptsEnabled:
                        type: boolean
                      cleanupLostAttemptsEnabled:
                        type: boolean
                      cleanupWindow:
                        type: string
                      completedLimit:
                        x-kubernetes-preserve-unknown-fields: true
                      completedMaxPlanSize:
                        x-kubernetes-preserve-unknown-fields: true
                      completedStreamSize:
                        x-kubernetes-preserve-unknown-fields: true
                      completedThreshold:
                        x-kubernetes-preserve-unknown-fields: true
                      completedTrackingAllRequests:
                        x-kubernetes-preserve-unknown-fields: true
                      completedTrackingEnabled:
                        type: boolean
                      completedTrackingThreshold:
                        type: string
                      logLevel:
                        x-kubernetes-preserve-unknown-fields: true
                      maxParallelism:
                        x-kubernetes-preserve-unknown-fields: true
                      memoryQuota:
                        x-kubernetes-preserve-unknown-fields: true
                      nodeQuotaValPercent:
                        x-kubernetes-preserve-unknown-fields: true
                      numActiveTransactionRecords:
                        x-kubernetes-preserve-unknown-fields: true
                      numCpus:
                        x-kubernetes-preserve-unknown-fields: true
                      pipelineBatch:
                        x-kubernetes-preserve-unknown-fields: true
                      pipelineCap:
                        x-kubernetes-preserve-unknown-fields: true
                      preparedLimit:
                        x-kubernetes-preserve-unknown-fields: true
                      scanCap:
                        x-kubernetes-preserve-unknown-fields: true
                      temporarySpace:
                        x-kubernetes-preserve-unknown-fields: true
                      temporarySpaceUnlimited:
                        x-kubernetes-preserve-unknown-fields: true
                      timeout:
                        type: string
                      txTimeout:
                        type: string
                      useReplica:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  queryServiceMemoryQuota:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  searchServiceMemoryQuota:
                    description: Memory on each member that runs the service. The default is "256Mi".
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              enableOnlineVolumeExpansion:
                description: Accepted, but Ballast does not act on it yet.
                type: boolean
              enablePreviewScaling:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              envImagePrecedence:
                description: Accepted, but Ballast does not act on it yet.
                type: boolean
              hibernate:
                description: Accepted, but Ballast does not act on it yet.
                type: boolean
              hibernationStrategy:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              image:
                description: The server's image, with a version of 7.0.0 or later in its tag, or a digest.
                type: string
              logging:
                description: What becomes of logs.
                properties:
                  audit:
                    description: >-
                      Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                      for it is created.
                    properties:
                      disabledEvents:
                        x-kubernetes-preserve-unknown-fields: true
                      disabledUsers:
                        x-kubernetes-preserve-unknown-fields: true
                      enabled:
                        type: boolean
                      garbageCollection:
                        x-kubernetes-preserve-unknown-fields: true
                      rotation:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  logRetentionCount:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  logRetentionTime:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  server:
                    description: A sidecar that ships the server's logs.
                    properties:
                      configurationName:
                        description: The Secret with the sidecar's configuration. The default is "fluent-bit-config".
                        type: string
                      enabled:
                        description: Adds the sidecar to every pod. Every class then needs a volume for its logs.
                        type: boolean
                      manageConfiguration:
                        description: Whether Ballast makes the configuration Secret. The default is true.
                        type: boolean
                      sidecar:
                        properties:
                          configurationMountPath:
                            description: Where it finds its configuration. The default is "/fluent-bit/config/".
                            type: string
                          image:
                            description: The sidecar's image. The default is "couchbase/fluent-bit:1.2.9".
                            type: string
                          resources:
                            description: For the sidecar's container.
                            properties:
                              claims:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    request:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                              limits:
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                                type: object
                              requests:
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                                type: object
                            type: object
                          tls:
                            description: >-
                              Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                              for it is created.
                            properties:
                              mountPath:
                                x-kubernetes-preserve-unknown-fields: true
                              secretNames:
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                    type: object
                type: object
              migration:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  maxConcurrentMigrations:
                    x-kubernetes-preserve-unknown-fields: true
                  migrationOrderOverride:
                    x-kubernetes-preserve-unknown-fields: true
                  numUnmanagedNodes:
                    x-kubernetes-preserve-unknown-fields: true
                  stabilizationPeriod:
                    x-kubernetes-preserve-unknown-fields: true
                  unmanagedClusterHost:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              mirWatchdog:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  enabled:
                    type: boolean
                  interval:
                    x-kubernetes-preserve-unknown-fields: true
                  skipReconciliation:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              monitoring:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  prometheus:
                    properties:
                      authorizationSecret:
                        x-kubernetes-preserve-unknown-fields: true
                      enabled:
                        type: boolean
                      image:
                        x-kubernetes-preserve-unknown-fields: true
                      refreshRate:
                        x-kubernetes-preserve-unknown-fields: true
                      resources:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                type: object
              networking:
                description: >-
                  How the cluster is reached. Ballast makes the two headless Services, and no
                  others yet.
                properties:
                  addressFamily:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  adminConsoleServiceTemplate:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  adminConsoleServiceType:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  adminConsoleServices:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  allowExternallyUnreachablePods:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  cloudNativeGateway:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  disableUIOverHTTP:
                    description: >-
                      Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                      for it is created.
                    type: boolean
                  disableUIOverHTTPS:
                    description: >-
                      Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                      for it is created.
                    type: boolean
                  dns:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  exposeAdminConsole:
                    description: Accepted, but Ballast does not act on it yet.
                    type: boolean
                  exposedFeatureServiceTemplate:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  exposedFeatureServiceType:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  exposedFeatureTrafficPolicy:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  exposedFeatures:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  improvedHostNetwork:
                    description: Accepted, but Ballast does not act on it yet.
                    type: boolean
                  initPodsWithNodeHostname:
                    description: Accepted, but Ballast does not act on it yet.
                    type: boolean
                  loadBalancerSourceRanges:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  networkPlatform:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAnnotations:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  tls:
                    description: >-
                      Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                      for it is created.
                    properties:
                      allowPlainTextCertReload:
                        x-kubernetes-preserve-unknown-fields: true
                      cipherSuites:
                        x-kubernetes-preserve-unknown-fields: true
                      clientCertificatePaths:
                        x-kubernetes-preserve-unknown-fields: true
                      clientCertificatePolicy:
                        x-kubernetes-preserve-unknown-fields: true
                      nodeToNodeEncryption:
                        x-kubernetes-preserve-unknown-fields: true
                      passphrase:
                        x-kubernetes-preserve-unknown-fields: true
                      rootCAs:
                        x-kubernetes-preserve-unknown-fields: true
                      secretSource:
                        x-kubernetes-preserve-unknown-fields: true
                      static:
                        x-kubernetes-preserve-unknown-fields: true
                      tlsMinimumVersion:
                        x-kubernetes-preserve-unknown-fields: true
                      validateBareHostnames:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  waitForAddressReachable:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                  waitForAddressReachableDelay:
                    description: Accepted, but Ballast does not act on it yet.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              onlineVolumeExpansionTimeoutInMins:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              paused:
                description: Makes Ballast watch and report, but change nothing.
                type: boolean
              perServiceClassPDB:
                description: Accepted, but Ballast does not act on it yet.
                type: boolean
              platform:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              recoveryPolicy:
                description: >-
                  Whether a failover of lost members that loses data waits for a person, or goes
                  ahead. The default is "PrioritizeDataIntegrity".
                enum:
                - PrioritizeDataIntegrity
                - PrioritizeUptime
                type: string
              rollingUpgrade:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  maxUpgradable:
                    x-kubernetes-preserve-unknown-fields: true
                  maxUpgradablePercent:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              security:
                description: Credentials and security contexts.
                properties:
                  adminSecret:
                    description: The Secret with the administrator's username and password.
                    type: string
                  encryptionAtRest:
                    description: >-
                      Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                      for it is created.
                    properties:
                      audit:
                        x-kubernetes-preserve-unknown-fields: true
                      configuration:
                        x-kubernetes-preserve-unknown-fields: true
                      log:
                        x-kubernetes-preserve-unknown-fields: true
                      managed:
                        type: boolean
                      selector:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  ldap:
                    description: >-
                      Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                      for it is created.
                    x-kubernetes-preserve-unknown-fields: true
                  passwordPolicy:
                    description: >-
                      Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                      for it is created.
                    properties:
                      enforceDigits:
                        x-kubernetes-preserve-unknown-fields: true
                      enforceLowercase:
                        x-kubernetes-preserve-unknown-fields: true
                      enforceSpecialChars:
                        x-kubernetes-preserve-unknown-fields: true
                      enforceUppercase:
                        x-kubernetes-preserve-unknown-fields: true
                      minLength:
                        x-kubernetes-preserve-unknown-fields: true
                      passwordResetOnPolicyChangeExemptUsers:
                        x-kubernetes-preserve-unknown-fields: true
                      requirePasswordResetOnPolicyChange:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  podSecurityContext:
                    description: For every pod.
                    properties:
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      fsGroup:
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        type: string
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        type: string
                      seLinuxOptions:
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        items:
                          format: int64
                          type: integer
                        type: array
                      supplementalGroupsPolicy:
                        type: string
                      sysctls:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                        type: object
                    type: object
                  rbac:
                    description: Accepted, but Ballast does not act on it yet.
                    properties:
                      managed:
                        type: boolean
                      selector:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  securityContext:
                    description: For every container.
                    properties:
                      allowPrivilegeEscalation:
                        type: boolean
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      capabilities:
                        properties:
                          add:
                            items:
                              type: string
                            type: array
                          drop:
                            items:
                              type: string
                            type: array
                        type: object
                      privileged:
                        type: boolean
                      procMount:
                        type: string
                      readOnlyRootFilesystem:
                        type: boolean
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxOptions:
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                        type: object
                    type: object
                  uiSessionTimeout:
                    description: >-
                      Accepted, but Ballast does not act on it yet. No cluster or bucket that asks
                      for it is created.
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - adminSecret
                type: object
              securityContext:
                description: The older place for security.podSecurityContext.
                properties:
                  appArmorProfile:
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                    type: object
                  fsGroup:
                    format: int64
                    type: integer
                  fsGroupChangePolicy:
                    type: string
                  runAsGroup:
                    format: int64
                    type: integer
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    format: int64
                    type: integer
                  seLinuxChangePolicy:
                    type: string
                  seLinuxOptions:
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                    type: object
                  seccompProfile:
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                    type: object
                  supplementalGroups:
                    items:
                      format: int64
                      type: integer
                    type: array
                  supplementalGroupsPolicy:
                    type: string
                  sysctls:
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    type: array
                  windowsOptions:
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
                    type: object
                type: object
              serverGroups:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              servers:
                description: The server classes. The members of a class are built alike.
                items:
                  properties:
                    autoscaleEnabled:
                      description: Accepted, but Ballast does not act on it yet.
                      type: boolean
                    env:
                      description: For the server's container and its init container.
                      items:
                        properties:
                          name:
                            type: string
                          value:
                            type: string
                          valueFrom:
                            properties:
                              configMapKeyRef:
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                                - name
                                type: object
                              fieldRef:
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                                type: object
                              resourceFieldRef:
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-preserve-unknown-fields: true
                                  resource:
                                    type: string
                                required:
                                - resource
                                type: object
                              secretKeyRef:
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                                - name
                                type: object
                            type: object
                        required:
                        - name
                        type: object
                      type: array
                    envFrom:
                      description: For the same containers as env.
                      items:
                        properties:
                          configMapRef:
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                            required:
                            - name
                            type: object
                          prefix:
                            type: string
                          secretRef:
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                            required:
                            - name
                            type: object
                        type: object
                      type: array
                    image:
                      description: Takes the place of spec.image for this class.
                      type: string
                    name:
                      description: Renaming a class replaces its members.
                      type: string
                    pod:
                      description: Labels, annotations and placement for the pods.
                      properties:
                        metadata:
                          properties:
                            annotations:
                              additionalProperties:
                                type: string
                              type: object
                            labels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        spec:
                          properties:
                            activeDeadlineSeconds:
                              format: int64
                              type: integer
                            affinity:
                              properties:
                                nodeAffinity:
                                  properties:
                                    preferredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          preference:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchFields:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                            type: object
                                          weight:
                                            maximum: 2147483647
                                            minimum: -2147483648
                                            type: integer
                                        required:
                                        - preference
                                        - weight
                                        type: object
                                      type: array
                                    requiredDuringSchedulingIgnoredDuringExecution:
                                      properties:
                                        nodeSelectorTerms:
                                          items:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchFields:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                            type: object
                                          type: array
                                      required:
                                      - nodeSelectorTerms
                                      type: object
                                  type: object
                                podAffinity:
                                  properties:
                                    preferredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          podAffinityTerm:
                                            properties:
                                              labelSelector:
                                                properties:
                                                  matchExpressions:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        operator:
                                                          type: string
                                                        values:
                                                          items:
                                                            type: string
                                                          type: array
                                                      required:
                                                      - key
                                                      - operator
                                                      type: object
                                                    type: array
                                                  matchLabels:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                type: object
                                              matchLabelKeys:
                                                items:
                                                  type: string
                                                type: array
                                              mismatchLabelKeys:
                                                items:
                                                  type: string
                                                type: array
                                              namespaceSelector:
                                                properties:
                                                  matchExpressions:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        operator:
                                                          type: string
                                                        values:
                                                          items:
                                                            type: string
                                                          type: array
                                                      required:
                                                      - key
                                                      - operator
                                                      type: object
                                                    type: array
                                                  matchLabels:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                type: object
                                              namespaces:
                                                items:
                                                  type: string
                                                type: array
                                              topologyKey:
                                                type: string
                                            required:
                                            - topologyKey
                                            type: object
                                          weight:
                                            maximum: 2147483647
                                            minimum: -2147483648
                                            type: integer
                                        required:
                                        - podAffinityTerm
                                        - weight
                                        type: object
                                      type: array
                                    requiredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          matchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                          mismatchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                          namespaceSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          namespaces:
                                            items:
                                              type: string
                                            type: array
                                          topologyKey:
                                            type: string
                                        required:
                                        - topologyKey
                                        type: object
                                      type: array
                                  type: object
                                podAntiAffinity:
                                  properties:
                                    preferredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          podAffinityTerm:
                                            properties:
                                              labelSelector:
                                                properties:
                                                  matchExpressions:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        operator:
                                                          type: string
                                                        values:
                                                          items:
                                                            type: string
                                                          type: array
                                                      required:
                                                      - key
                                                      - operator
                                                      type: object
                                                    type: array
                                                  matchLabels:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                type: object
                                              matchLabelKeys:
                                                items:
                                                  type: string
                                                type: array
                                              mismatchLabelKeys:
                                                items:
                                                  type: string
                                                type: array
                                              namespaceSelector:
                                                properties:
                                                  matchExpressions:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        operator:
                                                          type: string
                                                        values:
                                                          items:
                                                            type: string
                                                          type: array
                                                      required:
                                                      - key
                                                      - operator
                                                      type: object
                                                    type: array
                                                  matchLabels:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                type: object
                                              namespaces:
                                                items:
                                                  type: string
                                                type: array
                                              topologyKey:
                                                type: string
                                            required:
                                            - topologyKey
                                            type: object
                                          weight:
                                            maximum: 2147483647
                                            minimum: -2147483648
                                            type: integer
                                        required:
                                        - podAffinityTerm
                                        - weight
                                        type: object
                                      type: array
                                    requiredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          matchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                          mismatchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                          namespaceSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          namespaces:
                                            items:
                                              type: string
                                            type: array
                                          topologyKey:
                                            type: string
                                        required:
                                        - topologyKey
                                        type: object
                                      type: array
                                  type: object
                              type: object
                            automountServiceAccountToken:
                              type: boolean
                            dnsConfig:
                              properties:
                                nameservers:
                                  items:
                                    type: string
                                  type: array
                                options:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                searches:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            dnsPolicy:
                              type: string
                            enableServiceLinks:
                              type: boolean
                            hostIPC:
                              type: boolean
                            hostNetwork:
                              type: boolean
                            hostPID:
                              type: boolean
                            hostUsers:
                              type: boolean
                            imagePullSecrets:
                              items:
                                properties:
                                  name:
                                    type: string
                                required:
                                - name
                                type: object
                              type: array
                            nodeName:
                              type: string
                            nodeSelector:
                              additionalProperties:
                                type: string
                              type: object
                            os:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            overhead:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              type: object
                            preemptionPolicy:
                              type: string
                            priority:
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            priorityClassName:
                              type: string
                            resourceClaims:
                              items:
                                properties:
                                  name:
                                    type: string
                                  resourceClaimName:
                                    type: string
                                  resourceClaimTemplateName:
                                    type: string
                                required:
                                - name
                                type: object
                              type: array
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                limits:
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            runtimeClassName:
                              type: string
                            schedulerName:
                              type: string
                            schedulingGates:
                              items:
                                properties:
                                  name:
                                    type: string
                                required:
                                - name
                                type: object
                              type: array
                            serviceAccount:
                              type: string
                            serviceAccountName:
                              type: string
                            setHostnameAsFQDN:
                              type: boolean
                            shareProcessNamespace:
                              type: boolean
                            terminationGracePeriodSeconds:
                              description: Accepted, but Ballast does not act on it yet.
                              x-kubernetes-preserve-unknown-fields: true
                            tolerations:
                              items:
                                properties:
                                  effect:
                                    type: string
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  tolerationSeconds:
                                    format: int64
                                    type: integer
                                  value:
                                    type: string
                                type: object
                              type: array
                            topologySpreadConstraints:
                              items:
                                properties:
                                  labelSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  matchLabelKeys:
                                    items:
                                      type: string
                                    type: array
                                  maxSkew:
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                  minDomains:
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                  nodeAffinityPolicy:
                                    type: string
                                  nodeTaintsPolicy:
                                    type: string
                                  topologyKey:
                                    type: string
                                  whenUnsatisfiable:
                                    type: string
                                required:
                                - maxSkew
                                - topologyKey
                                - whenUnsatisfiable
                                type: object
                              type: array
                          type: object
                      type: object
                    resources:
                      description: For the server's container.
                      properties:
                        claims:
                          items:
                            properties:
                              name:
                                type: string
                              request:
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                        limits:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                        requests:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                      type: object
                    serverGroups:
                      description: Accepted, but Ballast does not act on it yet.
                      x-kubernetes-preserve-unknown-fields: true
                    services:
                      description: What each member runs.
                      items:
                        enum:
                        - data
                        - index
                        - query
                        - search
                        - eventing
                        - analytics
                        - admin
                        type: string
                      type: array
                    size:
                      description: How many members the class has.
                      maximum: 200
                      minimum: 1
                      type: integer
                    volumeMounts:
                      description: The claim template for each of a member's volumes.
                      properties:
                        analytics:
                          description: For the analytics service, one volume for each entry.
                          items:
                            type: string
                          type: array
                        data:
                          description: For buckets.
                          type: string
                        default:
                          description: For the node's configuration and logs, and for data with no volume of its own.
                          type: string
                        index:
                          description: For the index and search services.
                          type: string
                        logs:
                          description: For logs alone. It does not let a member outlive its pod.
                          type: string
                      type: object
                  required:
                  - name
                  - services
                  - size
                  type: object
                type: array
              softwareUpdateNotifications:
                description: Accepted, but Ballast does not act on it yet.
                type: boolean
              upgrade:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  previousVersionPodCount:
                    x-kubernetes-preserve-unknown-fields: true
                  rollingUpgrade:
                    properties:
                      maxUpgradable:
                        x-kubernetes-preserve-unknown-fields: true
                      maxUpgradablePercent:
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  stabilizationPeriod:
                    x-kubernetes-preserve-unknown-fields: true
                  upgradeOrder:
                    x-kubernetes-preserve-unknown-fields: true
                  upgradeOrderType:
                    x-kubernetes-preserve-unknown-fields: true
                  upgradeProcess:
                    x-kubernetes-preserve-unknown-fields: true
                  upgradeStrategy:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              upgradeProcess:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              upgradeStrategy:
                description: Accepted, but Ballast does not act on it yet.
                x-kubernetes-preserve-unknown-fields: true
              volumeClaimTemplates:
                description: The claims that volumeMounts can name.
                items:
                  properties:
                    metadata:
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          type: object
                        name:
                          type: string
                      required:
                      - name
                      type: object
                    spec:
                      properties:
                        accessModes:
                          description: Accepted, but Ballast does not act on it yet.
                          items:
                            type: string
                          type: array
                        dataSourceRef:
                          properties:
                            apiGroup:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        resources:
                          properties:
                            limits:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              type: object
                            requests:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              type: object
                          type: object
                        selector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        storageClassName:
                          type: string
                        volumeAttributesClassName:
                          type: string
                        volumeMode:
                          type: string
                        volumeName:
                          type: string
                      type: object
                  required:
                  - metadata
                  - spec
                  type: object
                type: array
              xdcr:
                description: Accepted, but Ballast does not act on it yet.
                properties:
                  globalSettings:
                    x-kubernetes-preserve-unknown-fields: true
                  managed:
                    type: boolean
                  remoteClusters:
                    x-kubernetes-preserve-unknown-fields: true
                type: object
            required:
            - image
            - security
            - servers
            type: object
          status:
            description: What Ballast last saw.
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
