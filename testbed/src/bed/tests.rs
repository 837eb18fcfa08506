//! A bare bed, driven as an operator would drive it.

use std::fs;
use std::time::Duration;

use anyhow::ensure;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use serde_json::{Value, json};

use super::tasks::until_ok;
use super::*;

const STATE_PATH: &str = "/opt/couchbase/var/lib/couchbase";

struct Operator {
    bed: Bed,
    http: reqwest::Client,
    _folder: tempfile::TempDir,
}

impl Operator {
    async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let bed =
            Bed::start(Options { bare: true, speed: 50.0, ..Options::new(folder.path()) }).await.unwrap();
        let this = Self { bed, http: http_client().no_proxy().build().unwrap(), _folder: folder };
        let spec = json!({"clusterIP": "None", "selector": {"app": "cb"}, "publishNotReadyAddresses": true});
        this.apply("Service", "cb", spec).await;
        this
    }

    async fn apply(&self, kind: &str, name: &str, spec: Value) {
        let metadata = json!({"name": name, "labels": {"app": "cb"}});
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec});
        self.bed.apply(&object.to_string()).await.unwrap();
    }

    async fn claim(&self, size: &str) {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
        self.apply("PersistentVolumeClaim", "data", spec).await;
    }

    async fn create_pod(&self, mut volume: Value) {
        volume["name"] = "state".into();
        let mounts = json!([{"name": "state", "mountPath": STATE_PATH}]);
        let server =
            json!({"name": "couchbase-server", "image": "couchbase/server:7.6.1", "volumeMounts": mounts});
        let spec = json!({
            "hostname": "cb-0", "subdomain": "cb", "restartPolicy": "Never", "containers": [server], "volumes": [volume],
        });
        self.apply("Pod", "cb-0", spec).await;
    }

    /// The URL of the pod's server, once that answers.
    async fn server(&self) -> String {
        let pods = Api::<Pod>::default_namespaced(self.bed.kube());
        let answering = until_ok("the server", || async {
            let address =
                pods.get("cb-0").await?.status.and_then(|status| status.pod_ip).context("no address")?;
            let url = format!("http://{address}:8091");
            self.http.get(format!("{url}/pools")).send().await?;
            Ok(url)
        });
        answering.await.unwrap()
    }

    async fn is_initialised(&self) -> bool {
        let response = self.http.get(self.server().await + "/pools/default").send().await.unwrap();
        response.status() == 401
    }

    async fn kubectl(&self, args: &str) -> Result<String> {
        self.bed.kubectl(&args.split(' ').collect::<Vec<_>>()).await?.success()
    }

    async fn until_kubectl_prints(&self, args: &str, expected: &str) {
        let printed = until_ok(expected, || async {
            let output = self.kubectl(args).await?;
            ensure!(output == expected, "kubectl printed {output:?}");
            Ok(())
        });
        printed.await.unwrap();
    }

    async fn inject(&self, yaml: &str) {
        self.bed.inject(serde_saphyr::from_str(yaml).unwrap()).await.unwrap();
    }

    fn resolves(&self) -> bool {
        fs::read_to_string(self.bed.dir().join("hosts")).unwrap().contains(" cb-0.cb.default.svc ")
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_servers_state_lasts_exactly_as_long_as_its_volume() {
    let operator = Operator::start().await;
    let mut records = operator.bed.subscribe();
    let on_claim = json!({"persistentVolumeClaim": {"claimName": "data"}});
    operator.claim("1Gi").await;
    operator.create_pod(on_claim.clone()).await;
    assert!(!operator.is_initialised().await);

    let form = [("username", "Administrator"), ("password", "password"), ("port", "SAME")];
    let request = operator.http.post(operator.server().await + "/settings/web").form(&form);
    request.send().await.unwrap().error_for_status().unwrap();
    let mut events = std::iter::from_fn(|| records.try_recv().ok()).map(|record| record.event);
    assert!(events.any(|event| matches!(event, Event::Happening(_))));
    assert!(events.any(|event| matches!(event, Event::Truth(clusters) if clusters.len() == 1)));

    operator.kubectl("delete pod cb-0 --force --grace-period=0").await.unwrap();
    operator.create_pod(on_claim.clone()).await;
    assert!(operator.is_initialised().await);

    operator.claim("2Gi").await;
    operator.until_kubectl_prints("get pvc data -o jsonpath={.status.capacity.storage}", "2Gi").await;

    operator.kubectl("delete pod/cb-0 pvc/data").await.unwrap();
    operator.until_kubectl_prints("get pv -o name", "").await;
    operator.claim("1Gi").await;
    operator.create_pod(on_claim).await;
    assert!(!operator.is_initialised().await);
    operator.bed.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn faults_show_where_an_operator_looks_and_lift_cleanly() {
    let operator = Operator::start().await;
    operator.create_pod(json!({"secret": {"secretName": "late"}})).await;
    let events = "get events --field-selector=reason=FailedMount -o jsonpath={.items[*].message}";
    let missing = r#"MountVolume.SetUp failed for volume "state" : secret "late" not found"#;
    operator.until_kubectl_prints(events, missing).await;
    operator.kubectl("create secret generic late").await.unwrap();
    let pools = operator.server().await + "/pools";

    operator.inject("withhold-dns: {target: cb}").await;
    assert!(!operator.resolves());
    operator.inject("clear: {target: cb}").await;
    until_ok("the name", || async { operator.resolves().then_some(()).context("it is missing") })
        .await
        .unwrap();

    for fault in ["block-port: {target: cb}", "cut-off: {pod: cb-0}"] {
        operator.inject(fault).await;
        let silence = operator.http.get(&pools).timeout(Duration::from_millis(300)).send().await;
        assert!(silence.unwrap_err().is_timeout(), "{fault}");
        operator.inject("clear: {}").await;
        assert_eq!(operator.http.get(&pools).send().await.unwrap().status(), 200, "{fault}");
    }

    let host = operator.kubectl("get pod cb-0 -o jsonpath={.spec.nodeName}").await.unwrap();
    operator.inject(&format!("stop-kubelet: {{host: {host}}}")).await;
    operator.inject("crash: {pod: cb-0}").await;
    assert!(operator.http.get(&pools).send().await.is_err());
    let phase = "get pod cb-0 -o jsonpath={.status.phase}";
    assert_eq!(operator.kubectl(phase).await.unwrap(), "Running");
    operator.inject("clear: {}").await;
    operator.until_kubectl_prints(phase, "Failed").await;

    assert!(operator.bed.requests()[&Name::new("default", "cb")] >= 3);
    operator.bed.shutdown().await;
    assert!(operator.bed.kube().apiserver_version().await.is_err());
}
