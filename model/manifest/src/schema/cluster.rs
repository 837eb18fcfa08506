//! The fields of a CouchbaseCluster.

use std::sync::LazyLock;

use ballast_model::Service;
use k8s_openapi::{
    api::core::v1::{
        EnvFromSource, EnvVar, PersistentVolumeClaimSpec, PodSecurityContext, PodSpec, ResourceRequirements,
        SecurityContext,
    },
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use super::{
    Field, Shape, any, flag, integer, kubernetes, list, metadata, object, one_of, resource, section,
    settings, switched, text,
};
use crate::limits::CLASS_SIZE_MAX;

pub static CLUSTER: LazyLock<Field> =
    LazyLock::new(|| resource("A Couchbase Server cluster that Ballast runs.", spec()).and_inert("status"));

fn spec() -> Field {
    let fields = [
        text("image")
            .required()
            .about("The server's image, with a version of 7.0.0 or later in its tag, or a digest."),
        flag("paused").about("Makes Ballast watch and report, but change nothing."),
        flag("antiAffinity").about("Keeps the cluster's pods on separate hosts."),
        one_of("recoveryPolicy", &["PrioritizeDataIntegrity", "PrioritizeUptime"])
            .or("PrioritizeDataIntegrity")
            .about("Whether a failover of lost members that loses data waits for a person, or goes ahead."),
        kubernetes::field::<PodSecurityContext>("securityContext")
            .about("The older place for security.podSecurityContext."),
        list("servers", class())
            .required()
            .about("The server classes. The members of a class are built alike."),
        list("volumeClaimTemplates", claim_template()).about("The claims that volumeMounts can name."),
        settings::cluster(),
        security(),
        networking(),
        buckets(),
        logging(),
    ];
    object("spec", fields)
        .required()
        .about("The cluster as it should be.")
        .and_not_acted_on(operations())
        .and_not_acted_on(replacement())
        .and_not_acted_on([object("upgrade", replacement())
            .and([any("upgradeOrderType").or("Nodes")])
            .and_any("stabilizationPeriod previousVersionPodCount upgradeOrder")])
        .and_inert("enablePreviewScaling hibernationStrategy onlineVolumeExpansionTimeoutInMins")
}

fn class() -> Shape {
    let services = Service::ALL.map(Service::name).into_iter().chain(["admin"]).collect();
    let mounts = [
        text("default")
            .about("For the node's configuration and logs, and for data with no volume of its own."),
        text("data").about("For buckets."),
        text("index").about("For the index and search services."),
        list("analytics", Shape::Text).about("For the analytics service, one volume for each entry."),
        text("logs").about("For logs alone. It does not let a member outlive its pod."),
    ];
    let pod_spec = kubernetes::part::<PodSpec>(
        "spec",
        "containers ephemeralContainers hostAliases hostname initContainers readinessGates restartPolicy \
         securityContext subdomain terminationGracePeriodSeconds volumes",
    );
    let pod_spec = pod_spec.and_not_acted_on([any("terminationGracePeriodSeconds").or(1200)]);
    Shape::Object(vec![
        text("name").required().about("Renaming a class replaces its members."),
        integer("size", 1, CLASS_SIZE_MAX).required().about("How many members the class has."),
        list("services", Shape::OneOf(services)).required().about("What each member runs."),
        text("image").about("Takes the place of spec.image for this class."),
        kubernetes::field::<ResourceRequirements>("resources").about("For the server's container."),
        list("env", kubernetes::shape::<EnvVar>())
            .about("For the server's container and its init container."),
        list("envFrom", kubernetes::shape::<EnvFromSource>()).about("For the same containers as env."),
        object("pod", [metadata(), pod_spec]).about("Labels, annotations and placement for the pods."),
        object("volumeMounts", mounts).about("The claim template for each of a member's volumes."),
        any("serverGroups").not_acted_on(),
        flag("autoscaleEnabled").not_acted_on(),
    ])
}

fn claim_template() -> Shape {
    let spec = kubernetes::part::<PersistentVolumeClaimSpec>("spec", "accessModes dataSource");
    Shape::Object(vec![
        metadata().required().and([text("name").required()]),
        spec.required().and_not_acted_on([list("accessModes", Shape::Text).or(vec!["ReadWriteOnce"])]),
    ])
}

fn security() -> Field {
    let password_policy = object("passwordPolicy", [any("minLength").or(6)]).and_any(
        "enforceUppercase enforceLowercase enforceDigits enforceSpecialChars \
         requirePasswordResetOnPolicyChange passwordResetOnPolicyChangeExemptUsers",
    );
    let fields = [
        text("adminSecret").required().about("The Secret with the administrator's username and password."),
        kubernetes::field::<PodSecurityContext>("podSecurityContext").about("For every pod."),
        kubernetes::field::<SecurityContext>("securityContext").about("For every container."),
        // Not a protection: without it the declared users do not exist, so nobody gains access.
        switched("rbac", "managed", "selector").not_acted_on(),
        switched("encryptionAtRest", "managed", "selector configuration audit log").protection(),
        any("uiSessionTimeout").protection(),
        any("ldap").protection(),
        password_policy.protection(),
    ];
    object("security", fields).required().about("Credentials and security contexts.")
}

fn networking() -> Field {
    let tls = object("tls", [any("tlsMinimumVersion").or("TLS1.2")])
        .and_any(
            "static secretSource rootCAs clientCertificatePolicy clientCertificatePaths nodeToNodeEncryption \
             cipherSuites passphrase",
        )
        .and_inert("allowPlainTextCertReload validateBareHostnames");
    object("networking", [tls, flag("disableUIOverHTTP"), flag("disableUIOverHTTPS")].map(Field::protection))
        .about("How the cluster is reached. Ballast makes the two headless Services, and no others yet.")
        .and_not_acted_on([
            any("addressFamily").or("IPv4Priority"),
            flag("exposeAdminConsole"),
            any("exposedFeatures"),
            any("dns"),
            any("networkPlatform"),
            any("cloudNativeGateway"),
            flag("improvedHostNetwork"),
            flag("initPodsWithNodeHostname"),
        ])
        .and_inert(
            "adminConsoleServices adminConsoleServiceTemplate adminConsoleServiceType \
             allowExternallyUnreachablePods exposedFeatureServiceTemplate exposedFeatureServiceType \
             exposedFeatureTrafficPolicy loadBalancerSourceRanges serviceAnnotations waitForAddressReachable \
             waitForAddressReachableDelay",
        )
}

fn buckets() -> Field {
    let fields = [
        flag("managed").about("Whether buckets follow the bucket resources of this namespace."),
        kubernetes::field::<LabelSelector>("selector").about("Which of those resources. Without it, all."),
    ];
    object("buckets", fields)
        .about("Where the cluster's buckets are declared.")
        .and_not_acted_on([flag("synchronize"), flag("enableBucketMigrationRoutines")])
}

fn logging() -> Field {
    let sidecar = [
        text("image").or("couchbase/fluent-bit:1.2.9").about("The sidecar's image."),
        text("configurationMountPath").or("/fluent-bit/config/").about("Where it finds its configuration."),
        kubernetes::field::<ResourceRequirements>("resources").about("For the sidecar's container."),
        object("tls", []).and_any("secretNames").and_inert("mountPath").protection(),
    ];
    let server = [
        flag("enabled").about("Adds the sidecar to every pod. Every class then needs a volume for its logs."),
        flag("manageConfiguration").or(true).about("Whether Ballast makes the configuration Secret."),
        text("configurationName")
            .or("fluent-bit-config")
            .about("The Secret with the sidecar's configuration."),
        section("sidecar", sidecar),
    ];
    let fields = [
        section("server", server).about("A sidecar that ships the server's logs."),
        switched("audit", "enabled", "disabledEvents disabledUsers garbageCollection rotation").protection(),
    ];
    section("logging", fields)
        .about("What becomes of logs.")
        .and_not_acted_on([any("logRetentionCount"), any("logRetentionTime")])
}

fn operations() -> Vec<Field> {
    vec![
        flag("enableOnlineVolumeExpansion"),
        flag("envImagePrecedence"),
        flag("hibernate"),
        flag("perServiceClassPDB"),
        flag("softwareUpdateNotifications"),
        any("autoscaleStabilizationPeriod"),
        any("platform"),
        any("serverGroups"),
        switched("autoResourceAllocation", "enabled", "cpuLimits cpuRequests overheadMemory overheadPercent"),
        switched("mirWatchdog", "enabled", "interval skipReconciliation"),
        switched("xdcr", "managed", "globalSettings remoteClusters"),
        switched(
            "backup",
            "managed",
            "annotations image imagePullSecrets labels nodeSelector objectEndpoint resources s3Secret \
             selector serviceAccountName tolerations useIAMRole",
        ),
        object(
            "monitoring",
            [switched("prometheus", "enabled", "authorizationSecret image refreshRate resources")],
        ),
        object("migration", [any("maxConcurrentMigrations").or(1)])
            .and_any("migrationOrderOverride numUnmanagedNodes stabilizationPeriod unmanagedClusterHost"),
    ]
}

/// How pods are replaced. The defaults are what Ballast does.
fn replacement() -> [Field; 3] {
    [
        any("upgradeProcess").or("SwapRebalance"),
        any("upgradeStrategy").or("RollingUpgrade"),
        object("rollingUpgrade", [any("maxUpgradable").or(1), any("maxUpgradablePercent")]),
    ]
}
