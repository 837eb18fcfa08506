//! The status that a kubelet reports for a pod, as a pure function of what it knows.

use k8s_openapi::api::core::v1::{
    Container, ContainerState, ContainerStateRunning, ContainerStateTerminated, ContainerStateWaiting,
    ContainerStatus, HostIP, Pod, PodCondition, PodIP, PodSpec, PodStatus,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::SERVER_CONTAINER;
use super::needs::Obstacle;
use super::run::{Run, Span, Stage};

const KILLED: i32 = 137;

/// The reason and message of a condition that does not hold.
type Objection = Option<(&'static str, Option<String>)>;

pub fn is_true(status: &PodStatus, condition: &str) -> bool {
    status.conditions.iter().flatten().any(|it| it.type_ == condition && it.status == "True")
}

pub fn restarts(spec: &PodSpec) -> bool {
    spec.restart_policy.as_deref() != Some("Never")
}

/// Keeps what others have written, such as readiness gates, and the times of conditions that still hold.
pub fn report(pod: &Pod, run: &Run, now: &Time) -> PodStatus {
    let mut status = pod.status.clone().unwrap_or_default();
    let Some(spec) = &pod.spec else { return status };
    let containers: Vec<_> = spec.containers.iter().map(|it| container_status(spec, it, run)).collect();
    let init: Vec<_> = spec.init_containers.iter().flatten().map(|it| init_status(spec, it, run)).collect();
    let failed =
        containers.iter().all(|it| it.state.as_ref().is_some_and(|state| state.terminated.is_some()));
    let waiting = matches!(run.stage, Stage::Waiting(_));
    let has_sandbox = matches!(
        run.stage,
        Stage::Started(_) | Stage::Waiting(Some(Obstacle::Config(_) | Obstacle::Image(_)))
    );

    let uninitialised = names(init.iter().filter(|_| waiting)).map(|names| {
        ("ContainersNotInitialized", Some(format!("containers with incomplete status: {names}")))
    });
    let unready = if failed {
        Some(("PodFailed", None))
    } else {
        names(containers.iter().filter(|it| !it.ready))
            .map(|names| ("ContainersNotReady", Some(format!("containers with unready status: {names}"))))
    };
    let gated = closed_gates(spec, &status);
    set(&mut status, "PodReadyToStartContainers", (!has_sandbox || failed).then_some(("", None)), now);
    set(&mut status, "Initialized", uninitialised, now);
    set(&mut status, "Ready", unready.clone().or(gated), now);
    set(&mut status, "ContainersReady", unready, now);
    set(&mut status, "PodScheduled", None, now);

    let phase = match (failed, waiting) {
        (true, _) => "Failed",
        (false, true) => "Pending",
        (false, false) => "Running",
    };
    status.phase = Some(phase.to_owned());
    status.start_time = Some(run.admitted.clone());
    status.host_ip = Some(run.host_address.to_string());
    status.host_ips = Some(vec![HostIP { ip: run.host_address.to_string() }]);
    if has_sandbox {
        status.pod_ip = Some(run.address.to_string());
        status.pod_ips = Some(vec![PodIP { ip: run.address.to_string() }]);
    }
    status.container_statuses = Some(containers);
    status.init_container_statuses = Some(init).filter(|init| !init.is_empty());
    status
}

fn names<'a>(containers: impl Iterator<Item = &'a ContainerStatus>) -> Option<String> {
    let names: Vec<_> = containers.map(|container| container.name.as_str()).collect();
    (!names.is_empty()).then(|| format!("[{}]", names.join(" ")))
}

fn closed_gates(spec: &PodSpec, status: &PodStatus) -> Objection {
    let gates = spec.readiness_gates.iter().flatten().map(|gate| &gate.condition_type);
    let closed = gates.filter(|gate| !is_true(status, gate)).map(|gate| {
        match status.conditions.iter().flatten().find(|condition| condition.type_ == *gate) {
            Some(it) => {
                format!("the status of pod readiness gate {gate:?} is not \"True\", but {}", it.status)
            }
            None => format!("corresponding condition of pod readiness gate {gate:?} does not exist."),
        }
    });
    let closed: Vec<_> = closed.collect();
    (!closed.is_empty()).then(|| ("ReadinessGatesNotReady", Some(closed.join(", "))))
}

fn set(status: &mut PodStatus, kind: &str, objection: Objection, now: &Time) {
    let value = if objection.is_none() { "True" } else { "False" };
    let (reason, message) = objection.unwrap_or_default();
    let mut new = PodCondition {
        type_: kind.to_owned(),
        status: value.to_owned(),
        reason: (!reason.is_empty()).then(|| reason.to_owned()),
        message,
        last_transition_time: Some(now.clone()),
        ..Default::default()
    };
    let conditions = status.conditions.get_or_insert_default();
    match conditions.iter_mut().find(|condition| condition.type_ == kind) {
        Some(old) => {
            if old.status == value {
                new.last_transition_time = old.last_transition_time.take();
            }
            *old = new;
        }
        None => conditions.push(new),
    }
}

fn container_status(spec: &PodSpec, container: &Container, run: &Run) -> ContainerStatus {
    let state = match &run.stage {
        Stage::Waiting(_) if spec.init_containers.is_some() && !is_own_obstacle(container, run) => {
            waiting("PodInitializing", None)
        }
        Stage::Waiting(Some(obstacle)) if is_own_obstacle(container, run) => {
            let (reason, message) = obstacle.waiting();
            waiting(reason, message)
        }
        Stage::Waiting(_) => waiting("ContainerCreating", None),
        Stage::Started(since) => running(since),
        Stage::Stopped(Some(span)) => terminated(span, KILLED),
        Stage::Stopped(None) => never_ran(),
    };
    let mut status = with_state(container, state);
    if container.name != SERVER_CONTAINER {
        return status;
    }
    let server = &run.server;
    let last_crash = server.crash.as_ref().map(|span| terminated(span, KILLED));
    match (&run.stage, server.down, &server.restarted) {
        (Stage::Started(_), true, _) if restarts(spec) => {
            status = with_state(container, waiting("CrashLoopBackOff", None));
            status.last_state = last_crash;
        }
        (_, true, _) => status = with_state(container, last_crash.unwrap_or_default()),
        (Stage::Started(_), false, Some(since)) => {
            status.state = Some(running(since));
            status.last_state = last_crash;
        }
        _ => {}
    }
    status.ready &= server.ready;
    status.restart_count = server.restarts;
    status
}

/// Only the server's image can be unknown; a missing variable is held against every container.
fn is_own_obstacle(container: &Container, run: &Run) -> bool {
    match &run.stage {
        Stage::Waiting(Some(Obstacle::Image(_))) => container.name == SERVER_CONTAINER,
        Stage::Waiting(Some(Obstacle::Config(_))) => true,
        _ => false,
    }
}

/// An init container succeeds the moment the pod starts, unless it is a sidecar, which runs on.
fn init_status(spec: &PodSpec, container: &Container, run: &Run) -> ContainerStatus {
    let started = match &run.stage {
        Stage::Started(started) | Stage::Stopped(Some(Span { started, .. })) => started,
        Stage::Waiting(_) | Stage::Stopped(None) => return container_status(spec, container, run),
    };
    if container.restart_policy.as_deref() == Some("Always") {
        return container_status(spec, container, run);
    }
    let span = Span { started: started.clone(), finished: started.clone() };
    ContainerStatus { ready: true, ..with_state(container, terminated(&span, 0)) }
}

fn with_state(container: &Container, state: ContainerState) -> ContainerStatus {
    ContainerStatus {
        name: container.name.clone(),
        image: container.image.clone().unwrap_or_default(),
        ready: state.running.is_some(),
        started: Some(state.running.is_some()),
        state: Some(state),
        last_state: Some(ContainerState::default()),
        ..Default::default()
    }
}

fn waiting(reason: &str, message: Option<&str>) -> ContainerState {
    let waiting =
        ContainerStateWaiting { reason: Some(reason.to_owned()), message: message.map(str::to_owned) };
    ContainerState { waiting: Some(waiting), ..Default::default() }
}

fn running(since: &Time) -> ContainerState {
    ContainerState {
        running: Some(ContainerStateRunning { started_at: Some(since.clone()) }),
        ..Default::default()
    }
}

fn terminated(span: &Span, exit_code: i32) -> ContainerState {
    let terminated = ContainerStateTerminated {
        exit_code,
        reason: Some(if exit_code == 0 { "Completed" } else { "Error" }.to_owned()),
        started_at: Some(span.started.clone()),
        finished_at: Some(span.finished.clone()),
        ..Default::default()
    };
    ContainerState { terminated: Some(terminated), ..Default::default() }
}

fn never_ran() -> ContainerState {
    let reason = Some("ContainerStatusUnknown".to_owned());
    let terminated = ContainerStateTerminated { exit_code: KILLED, reason, ..Default::default() };
    ContainerState { terminated: Some(terminated), ..Default::default() }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use serde_json::{Value, json};

    use super::super::run::ServerRun;
    use super::*;

    fn at(second: i64) -> Time {
        Time(jiff::Timestamp::from_second(second).unwrap())
    }

    fn pod(spec: Value) -> Pod {
        serde_json::from_value(json!({"spec": spec})).unwrap()
    }

    fn run(stage: Stage) -> Run {
        let server = ServerRun { ready: true, ..Default::default() };
        Run {
            host_address: Ipv4Addr::LOCALHOST,
            address: Ipv4Addr::LOCALHOST,
            admitted: at(0),
            stage,
            server,
        }
    }

    fn crashed() -> Run {
        let server = ServerRun {
            down: true,
            crash: Some(Span { started: at(1), finished: at(2) }),
            ..Default::default()
        };
        Run { server, ..run(Stage::Started(at(1))) }
    }

    fn server_state(status: &PodStatus) -> ContainerState {
        status.container_statuses.as_ref().unwrap()[0].state.clone().unwrap()
    }

    #[test]
    fn a_pod_is_ready_only_once_its_gates_are_open() {
        let mut pod = pod(
            json!({"containers": [{"name": SERVER_CONTAINER}], "readinessGates": [{"conditionType": "g"}]}),
        );
        let run = run(Stage::Started(at(1)));
        let mut status = report(&pod, &run, &at(1));
        assert!(is_true(&status, "ContainersReady") && !is_true(&status, "Ready"));

        set(&mut status, "g", None, &at(2));
        pod.status = Some(status);
        let status = report(&pod, &run, &at(2));
        assert!(is_true(&status, "Ready") && is_true(&status, "g"));
    }

    #[test]
    fn an_unchanged_pod_needs_no_write() {
        let mut pod =
            pod(json!({"containers": [{"name": SERVER_CONTAINER}], "initContainers": [{"name": "init"}]}));
        let run = run(Stage::Started(at(1)));
        pod.status = Some(report(&pod, &run, &at(1)));
        assert_eq!(Some(report(&pod, &run, &at(99))), pod.status);
    }

    #[test]
    fn a_pod_that_waits_for_a_mount_has_no_address_and_no_message() {
        let pod = pod(json!({"containers": [{"name": SERVER_CONTAINER}]}));
        let status = report(&pod, &run(Stage::Waiting(Some(Obstacle::Mount("no secret".into())))), &at(1));
        assert_eq!(server_state(&status), waiting("ContainerCreating", None));
        assert_eq!((status.phase.as_deref(), status.pod_ip), (Some("Pending"), None));
    }

    #[test]
    fn a_crash_fails_a_pod_only_if_nothing_else_runs_or_will_be_restarted() {
        let (server, logging) = (json!({"name": SERVER_CONTAINER}), json!({"name": "logging"}));
        for (policy, containers, phase, is_terminated) in [
            ("Never", json!([server]), "Failed", true),
            ("Never", json!([server, logging]), "Running", true),
            ("Always", json!([server]), "Running", false),
        ] {
            let status =
                report(&pod(json!({"containers": containers, "restartPolicy": policy})), &crashed(), &at(3));
            assert_eq!(status.phase.as_deref(), Some(phase));
            assert_eq!(server_state(&status).terminated.is_some(), is_terminated);
            assert!(!is_true(&status, "Ready"));
        }
    }

    #[test]
    fn init_containers_complete_and_sidecars_run_on() {
        let init = json!([{"name": "copy"}, {"name": "proxy", "restartPolicy": "Always"}]);
        let pod = pod(json!({"containers": [{"name": "main"}], "initContainers": init}));
        let statuses = report(&pod, &run(Stage::Started(at(1))), &at(1)).init_container_statuses.unwrap();
        assert_eq!(statuses[0].state, Some(terminated(&Span { started: at(1), finished: at(1) }, 0)));
        assert_eq!(statuses[1].state, Some(running(&at(1))));
    }
}
