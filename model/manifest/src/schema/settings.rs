//! The fields of a CouchbaseCluster's `spec.cluster`.

use super::{Field, any, duration, flag, integer, object, one_of, quantity, section, switched, text};

pub fn cluster() -> Field {
    let quota = |name, least| quantity(name).or(least).about("Memory on each member that runs the service.");
    let fields = [
        text("clusterName").about("The name that the console shows. Without it, the resource's name."),
        quota("dataServiceMemoryQuota", "256Mi"),
        quota("indexServiceMemoryQuota", "256Mi"),
        quota("searchServiceMemoryQuota", "256Mi"),
        quota("eventingServiceMemoryQuota", "256Mi"),
        quota("analyticsServiceMemoryQuota", "1Gi"),
        storage_mode("indexStorageSetting").about("How indexes are stored, unless indexer is present."),
        duration("autoFailoverTimeout").or("120s").about("How long the server waits for a silent member."),
        integer("autoFailoverMaxCount", 1, 100).or(1).about("How many members the server may fail over."),
        flag("autoFailoverOnDataDiskIssues")
            .about("Has the server fail over a member whose disk keeps failing."),
        duration("autoFailoverOnDataDiskIssuesTimePeriod").or("120s").about("How long the disk must fail."),
        indexer(),
    ];
    section("cluster", fields).about("The server's settings.").and_not_acted_on([
        flag("allowFailoverEphemeralNoReplicas"),
        flag("autoFailoverServerGroup"),
        any("queryServiceMemoryQuota"),
        object("analytics", [any("numReplicas")]),
        switched("appTelemetry", "enabled", "maxScrapeClientsPerNode scrapeIntervalSeconds"),
        compaction(),
        data(),
        query(),
    ])
}

fn storage_mode(name: &str) -> Field {
    one_of(name, &["memory_optimized", "plasma"]).or("memory_optimized")
}

fn indexer() -> Field {
    let mode = storage_mode("storageMode")
        .about("How indexes are stored. Even its default beats indexStorageSetting.");
    object("indexer", [mode]).even_if_empty().about("The index service's settings.").and_not_acted_on([
        flag("deferBuild"),
        flag("enablePageBloomFilter"),
        flag("enableShardAffinity"),
        flag("redistributeIndexes"),
        any("logLevel").or("info"),
        any("maxRollbackPoints").or(2),
        any("numReplica"),
        any("threads"),
        duration("memorySnapshotInterval").or("200ms"),
        duration("stableSnapshotInterval").or("5s"),
    ])
}

fn compaction() -> Field {
    let threshold = |name| object(name, [any("percent").or(30), any("size")]);
    let fields = [
        threshold("databaseFragmentationThreshold"),
        threshold("viewFragmentationThreshold"),
        any("magmaFragmentationPercentage").or(50),
        duration("tombstonePurgeInterval").or("72h"),
    ];
    object("autoCompaction", fields).and_any("parallelCompaction timeWindow")
}

fn data() -> Field {
    object("data", [switched("diskUsageLimit", "enabled", "percent")]).and_any(
        "auxIOThreads minReplicasCount nonIOThreads readerThreads writerThreads tcpKeepAliveIdle \
         tcpKeepAliveInterval tcpKeepAliveProbes tcpUserTimeout",
    )
}

fn query() -> Field {
    let fields = [
        flag("backfillEnabled").or(true),
        flag("cboEnabled").or(true),
        flag("cleanupClientAttemptsEnabled").or(true),
        flag("cleanupLostAttemptsEnabled").or(true),
        flag("completedTrackingEnabled").or(true),
        duration("cleanupWindow").or("60s"),
        duration("completedTrackingThreshold").or("7s"),
        duration("timeout").or("0s"),
        duration("txTimeout").or("0s"),
        quantity("completedMaxPlanSize").or("262144"),
        quantity("memoryQuota").or("0"),
        quantity("temporarySpace").or("5Gi"),
        any("completedLimit").or(4000),
        any("completedThreshold").or("1s"),
        any("logLevel").or("info"),
        any("maxParallelism").or(1),
        any("nodeQuotaValPercent").or(67),
        any("numActiveTransactionRecords").or(1024),
        any("pipelineBatch").or(16),
        any("pipelineCap").or(512),
        any("preparedLimit").or(16384),
        any("scanCap").or(512),
    ];
    object("query", fields).and_any(
        "completedStreamSize completedTrackingAllRequests numCpus temporarySpaceUnlimited useReplica",
    )
}
