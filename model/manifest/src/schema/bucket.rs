//! The fields of a CouchbaseBucket.

use std::sync::LazyLock;

use super::{
    Field, any, duration, flag, integer, object, one_of, quantity, resource, section, switched, text,
};

pub static BUCKET: LazyLock<Field> =
    LazyLock::new(|| resource("A bucket in each CouchbaseCluster that selects it.", spec()));

fn spec() -> Field {
    let fields = [
        text("name").about("The bucket's name in Couchbase. Without it, the resource's name."),
        quantity("memoryQuota").or("100Mi").about("Memory on each data member."),
        integer("replicas", 0, 3).or(1).about("How many copies of the data are kept besides the active one."),
        one_of("ioPriority", &["low", "high"])
            .or("low")
            .about("Its share of disk work. A change restarts it."),
        one_of("evictionPolicy", &["valueOnly", "fullEviction"])
            .or("valueOnly")
            .about("Whether keys may leave memory along with values. A change restarts the bucket."),
        one_of("conflictResolution", &["seqno", "lww"])
            .or("seqno")
            .about("Which write wins across clusters. Fixed at creation."),
        flag("enableFlush").about("Lets one call erase the bucket."),
        flag("enableIndexReplica").about("Keeps replicas of views. Fixed at creation, and not for magma."),
        one_of("compressionMode", &["off", "passive", "active"])
            .or("passive")
            .about("How eagerly documents in memory are compressed."),
        one_of("minimumDurability", &["none", "majority", "majorityAndPersistActive", "persistToMajority"])
            .or("none")
            .about("The protection that every write has before it is acknowledged."),
        duration("maxTTL")
            .about("The longest that a document lives, or 0s for no limit. Left alone if absent."),
        one_of("storageBackend", &["couchstore", "magma"]).about(
            "Fixed at creation. Without it, couchstore before server 8.0, and the server's choice since.",
        ),
        integer("rank", 0, 1000).or(0).about("Higher ranks are rebalanced first. Needs server 7.6."),
        any("encryptionAtRest").protection(),
    ];
    section("spec", fields).about("The bucket as it should be.").and_not_acted_on([
        flag("accessScannerEnabled").or(true),
        flag("enableCrossClusterVersioning"),
        flag("onlineEvictionPolicyChange"),
        any("autoCompaction"),
        any("durabilityImpossibleFallback").or("disabled"),
        any("memoryHighWatermark").or(85),
        any("memoryLowWatermark").or(75),
        any("numVBuckets"),
        any("versionPruningWindowHrs").or(720),
        any("warmupBehavior").or("background"),
        duration("expiryPagerSleepTime").or("10m"),
        object("historyRetention", [flag("collectionHistoryDefault").or(true)]).and_any("bytes seconds"),
        switched("scopes", "managed", "resources selector"),
    ])
}
