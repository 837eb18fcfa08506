//! Puts notes in the log at once, and into Events on the resource as fast as Kubernetes takes them.

use std::collections::VecDeque;

use ballast_manifest::{API_VERSION, CLUSTER_KIND};
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams, PostParams},
};
use serde_json::json;
use tokio::{sync::mpsc, time::sleep};
use tracing::{info, warn};

use super::{Note, REWRITE_GAP};
use crate::{
    agent::Agent,
    kubernetes::{Error, ask},
    render::Owner,
};

const QUEUE_MAX: usize = 256;
/// A repeat of one of so many recent Events raises its count.
const RECENT_MAX: usize = 32;
const COMPONENT: &str = "ballast-agent";

pub struct Journal(mpsc::Sender<Note>);

impl Journal {
    pub fn new() -> (Self, mpsc::Receiver<Note>) {
        let (sender, receiver) = mpsc::channel(QUEUE_MAX);
        (Self(sender), receiver)
    }

    /// Never waits. If Kubernetes is too far behind, the note is in the log alone.
    pub fn say(&self, note: Note) {
        self.say_as(&note.message.clone(), note);
    }

    /// For a note of which the log has the rest already.
    pub fn say_as(&self, line: &str, note: Note) {
        if note.is_warning {
            warn!(event = %note.reason, "{line}");
        } else {
            info!(event = %note.reason, "{line}");
        }
        _ = self.0.try_send(note);
    }
}

pub async fn write_events(agent: &Agent, owner: &Owner, mut notes: mpsc::Receiver<Note>) {
    let api = agent.kubernetes.api::<Event>();
    let mut recent = VecDeque::<Written>::new();
    let mut failing = false;
    while let Some(note) = notes.recv().await {
        let earlier = recent.iter().position(|it| it.note == note).and_then(|index| recent.remove(index));
        let time = Time(agent.now().into());
        // The Events of an outage are the ones that people look for, and Kubernetes may be part of it.
        loop {
            let answer = write(&api, owner, &note, earlier.as_ref(), time.clone()).await;
            let was_failing = std::mem::replace(&mut failing, answer.is_err());
            match answer {
                Ok(written) => break recent.push_front(written),
                Err(error) => {
                    if !was_failing {
                        warn!("cannot write Events: {error}");
                    }
                    if error.is(|status| status.code < 500 && status.code != 429) {
                        break;
                    }
                    sleep(REWRITE_GAP).await;
                }
            }
        }
        recent.truncate(RECENT_MAX);
    }
}

#[derive(Clone)]
struct Written {
    note: Note,
    name: String,
    count: i32,
}

async fn write(
    api: &Api<Event>,
    owner: &Owner,
    note: &Note,
    earlier: Option<&Written>,
    time: Time,
) -> Result<Written, Error> {
    if let Some(earlier) = earlier {
        let count = earlier.count.saturating_add(1);
        let patch = Patch::Merge(json!({ "count": count, "lastTimestamp": time }));
        match ask(api.patch(&earlier.name, &PatchParams::default(), &patch)).await {
            // Events expire.
            Err(error) if error.is(|status| status.is_not_found()) => {}
            answer => return answer.map(|_| Written { count, ..earlier.clone() }),
        }
    }
    let event = Event {
        metadata: ObjectMeta { generate_name: Some(format!("{}-", owner.name)), ..ObjectMeta::default() },
        involved_object: ObjectReference {
            api_version: Some(API_VERSION.into()),
            kind: Some(CLUSTER_KIND.into()),
            namespace: Some(owner.namespace.clone()),
            name: Some(owner.name.clone()),
            uid: Some(owner.uid.clone()),
            ..ObjectReference::default()
        },
        type_: Some(if note.is_warning { "Warning" } else { "Normal" }.into()),
        reason: Some(note.reason.clone()),
        message: Some(note.message.clone()),
        count: Some(1),
        first_timestamp: Some(time.clone()),
        last_timestamp: Some(time),
        source: Some(EventSource { component: Some(COMPONENT.into()), host: None }),
        ..Event::default()
    };
    let created = ask(api.create(&PostParams::default(), &event)).await?;
    Ok(Written { note: note.clone(), name: created.name_any(), count: 1 })
}
