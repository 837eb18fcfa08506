//! Plays a recording against the simulator.
//!
//! Writes and events happen at their recorded times, and each write must get the recorded response. A state
//! that polling saw must occur in the simulator after the one seen before it, and after the last write or
//! event; a state that a single read saw must hold then or soon after. The recording machine was slower at
//! some things and faster at others, so the replay waits up to [`SLACK`] for a state or a response, and
//! shifts the rest of the recording by as much. It also moves on as soon as a call has its response.

use std::collections::{BTreeMap, BTreeSet};

use ballast_simulator::{Fault, Millis, Reply, RequestId, Times};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::facets::{self, COUNTER, Facets};
use crate::lab::{ALL, Lab, PASSWORD, host};

const SLACK: Millis = 16_000;
/// A read that took this many seconds blocked, and is replayed like a write.
const BLOCKING: f64 = 5.0;

/// One line of a file in `tests/recordings`. What is usual is left out: `GET`, 200, the right password.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Line {
    #[serde(skip)]
    number: usize,
    t: f64,
    elapsed: f64,
    /// Something done to `nodes` rather than a request.
    event: Option<String>,
    nodes: Vec<u8>,
    node: u8,
    method: Option<String>,
    path: String,
    /// The body. Here and in the path, `{rev}` and `{NAME}` stand for what the last list of server groups gave.
    form: String,
    password: Option<String>,
    poll: bool,
    /// It is not replayed, and counts as an exchange that does not agree.
    unchecked: bool,
    status: Option<u16>,
    json: Option<Value>,
    text: String,
    /// The untrimmed body, with long lists and texts cut short.
    shape: Option<Value>,
    /// Of a log, the entries that name an operation. Only the agent's tests read them.
    #[serde(rename = "operations")]
    _operations: IgnoredAny,
}

/// A node, a path and a password: one thing that is read again and again.
type Channel = (u8, String, String);

impl Line {
    fn is_call(&self) -> bool {
        self.method.is_some() || self.elapsed > BLOCKING
    }

    fn channel(&self) -> Channel {
        (self.node, self.path.clone(), self.password.clone().unwrap_or(PASSWORD.into()))
    }

    fn answer(&self) -> (u16, Value) {
        (self.status.unwrap_or(200), self.json.clone().unwrap_or(self.text.clone().into()))
    }
}

fn answer(reply: Option<Reply>) -> (u16, Value) {
    match reply {
        Some(Reply::Response(response)) => match response.content_type {
            Some("application/json") => (response.status, serde_json::from_str(&response.body).unwrap()),
            _ => (response.status, response.body.into()),
        },
        Some(Reply::Dropped) => (0, "".into()),
        None => (0, "no reply yet".into()),
    }
}

/// A place where the simulator knowingly differs: the recording, the seconds into it, how many exchanges
/// differ there, the start of the facet's name (or of several, with `|` between), and why.
pub type Difference = (&'static str, std::ops::RangeInclusive<f64>, usize, &'static str, &'static str);

#[derive(Default)]
struct History {
    states: Vec<Facets>,
    /// For each facet, the state at which it last matched.
    matched: BTreeMap<String, usize>,
}

struct Replay<'a> {
    lab: &'a mut Lab,
    histories: BTreeMap<Channel, History>,
    /// Recorded counters include earlier history: by how much each is ahead of the simulator's.
    counter_leads: Option<BTreeMap<String, i64>>,
    rebalance_id: String,
    known: Vec<&'a Difference>,
    /// For each known difference, the numbers of the lines that it excused.
    used: BTreeMap<usize, BTreeSet<usize>>,
    placeholders: BTreeMap<String, String>,
    complaints: Vec<String>,
}

fn load(name: &str) -> Vec<Line> {
    let file = format!("{}/tests/recordings/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(file).unwrap();
    text.lines()
        .enumerate()
        .map(|(number, line)| Line { number, ..serde_json::from_str(line).unwrap() })
        .collect()
}

/// The path of every exchange of a recording, and whether the replay compares it.
pub fn exchanges(name: &str) -> impl Iterator<Item = (String, bool)> + use<> {
    load(name).into_iter().filter(|line| line.event.is_none()).map(|line| (line.path, !line.unchecked))
}

/// Returns every disagreement that is not among the `known`, and every known one that is miscounted.
pub fn play(lab: &mut Lab, name: &str, known: &[Difference]) -> Vec<String> {
    let mut lines = load(name);
    lines.retain(|line| !line.unchecked);
    let reads = lines.iter().filter(|line| line.event.is_none() && !line.is_call());
    let mut replay = Replay {
        lab,
        histories: reads.map(|line| (line.channel(), History::default())).collect(),
        counter_leads: None,
        rebalance_id: String::new(),
        known: known.iter().filter(|difference| difference.0 == name).collect(),
        used: BTreeMap::new(),
        placeholders: BTreeMap::new(),
        complaints: Vec::new(),
    };
    replay.run(&lines);
    let stale = replay.known.iter().enumerate().filter_map(|(index, difference)| {
        let count = replay.used.get(&index).map_or(0, BTreeSet::len);
        (count != difference.2).then(|| format!("{count} exchanges differ at {difference:?}"))
    });
    replay.complaints.iter().cloned().chain(stale).map(|complaint| format!("{name}: {complaint}")).collect()
}

impl Replay<'_> {
    fn run(&mut self, lines: &[Line]) {
        let millis = |seconds: f64| (seconds * 1000.0).round() as Millis;
        let starts = lines.iter().enumerate().map(|(index, line)| (millis(line.t), index, false));
        let ends = lines.iter().enumerate().map(|(index, line)| (millis(line.t + line.elapsed), index, true));
        let (mut open, mut last) = (BTreeMap::new(), 0);
        self.sample();
        for (at, index, is_end) in BTreeSet::from_iter(starts.chain(ends)) {
            let line = &lines[index];
            let awaited = open.get(&index).copied();
            let limit = self.lab.world.now() + at - std::mem::replace(&mut last, at);
            while !awaited.is_some_and(|(request, _)| self.lab.has_reply(request)) && self.step(limit) {}
            match (&line.event, line.is_call(), is_end) {
                (Some(event), _, false) => self.act(|replay| replay.apply(event, &line.nodes)),
                (None, true, false) => {
                    self.act(|replay| _ = open.insert(index, (replay.send(line), replay.lab.world.now())))
                }
                (None, true, true) => self.finish(line, open[&index]),
                (None, false, true) => self.observe(line, lines),
                _ => {}
            }
        }
    }

    /// Moves to the next wake-up, or to `limit`. Returns whether there was a wake-up.
    fn step(&mut self, limit: Millis) -> bool {
        let next = self.lab.world.next_wakeup().filter(|at| *at <= limit);
        self.lab.world.advance(next.unwrap_or(limit));
        if next.is_some() {
            self.sample();
        }
        next.is_some()
    }

    fn wait_for(&mut self, mut holds: impl FnMut(&mut Self) -> bool) -> bool {
        let limit = self.lab.world.now() + SLACK;
        while !holds(self) {
            if self.lab.world.next_wakeup().is_none_or(|at| at > limit) {
                return false;
            }
            self.step(limit);
        }
        true
    }

    fn read(&mut self, (node, path, password): &Channel) -> (u16, Value) {
        let request = self.lab.send(*node, "GET", path, "", password);
        let reply = self.lab.take_reply(request);
        self.lab.world.forget(request);
        answer(reply)
    }

    fn sample(&mut self) {
        for channel in Vec::from_iter(self.histories.keys().cloned()) {
            let (status, body) = self.read(&channel);
            self.histories.get_mut(&channel).unwrap().states.push(facets::of_read(&channel.1, status, &body));
        }
    }

    /// Does something to the cluster. No later poll may be matched with a state from before the last one.
    fn act(&mut self, action: impl FnOnce(&mut Self)) {
        for history in self.histories.values_mut() {
            *history = History { states: Vec::from_iter(history.states.pop()), matched: BTreeMap::new() };
        }
        action(self);
        self.sample();
    }

    fn apply(&mut self, event: &str, nodes: &[u8]) {
        let lab = &mut *self.lab;
        let failure =
            Fault::FailRebalance { reason: "service_rebalance_failed".into(), times: Times::Always };
        match event {
            "slowServices" => lab.world.inject(ALL, Fault::SlowRebalance { extra: 11_000 }),
            "failServices" => {
                lab.world.clear_faults(ALL);
                lab.world.inject(ALL, failure);
            }
            "heal" => lab.world.clear_faults(ALL),
            "rebalanceOut" => _ = lab.start_rebalance(0, nodes),
            "rebalance" => _ = lab.rebalance(0, &[]),
            _ => nodes.iter().for_each(|node| apply_to_node(lab, event, *node)),
        }
    }

    fn send(&mut self, line: &Line) -> RequestId {
        let (node, path, password) = line.channel();
        let path = path.replace("/ID", &format!("/{}", self.rebalance_id));
        let fill = |text: &str| {
            self.placeholders.iter().fold(text.to_owned(), |text, (name, id)| text.replace(name, id))
        };
        self.lab.send(
            node,
            line.method.as_deref().unwrap_or("GET"),
            &fill(&path),
            &fill(&line.form),
            &password,
        )
    }

    /// Notes the generated ids that later calls quote, as the recording's client did.
    fn note_server_groups(&mut self, line: &Line) {
        let list = self.read(&line.channel()).1;
        let last = |uri: &Value| uri.as_str().unwrap().rsplit(['/', '=']).next().unwrap().to_owned();
        self.placeholders.insert("{rev}".into(), last(&list["uri"]));
        for group in list["groups"].as_array().unwrap() {
            self.placeholders
                .entry(format!("{{{}}}", group["name"].as_str().unwrap()))
                .or_insert(last(&group["uri"]));
        }
    }

    fn finish(&mut self, line: &Line, (request, sent_at): (RequestId, Millis)) {
        let (status, body) = line.answer();
        if status == 0 {
            // The client gave up.
            return self.lab.world.forget(request);
        }
        self.wait_for(|replay| replay.lab.has_reply(request));
        let blocked = (self.lab.world.now() - sent_at) as f64 / 1000.0;
        // The time of a join that succeeds says more about the machine than about the server.
        let timed = line.elapsed > 9.0 && body.get("otpNode").is_none();
        if timed && (blocked - line.elapsed).abs() > 5.0 && !self.excuse(line, "duration") {
            self.complain(line, "duration", &line.elapsed.into(), &blocked.into());
        }
        let (our_status, ours) = answer(self.lab.take_reply(request));
        if let Some(id) = ours["rebalance_id"].as_str() {
            self.rebalance_id = id.to_owned();
        }
        let judge = |status, body: &Value| match line.method {
            Some(_) => facets::of_write(status, body),
            None => serde_json::json!(facets::of_read(&line.path, status, body)),
        };
        let (recorded, ours) = (judge(status, &body), judge(our_status, &ours));
        if recorded != ours && !self.excuse(line, "answer") {
            self.complain(line, "answer", &recorded, &ours);
        }
    }

    fn observe(&mut self, line: &Line, lines: &[Line]) {
        self.sample();
        let (status, body) = line.answer();
        let (counters, others): (Facets, Facets) = facets::of_read(&line.path, status, &body)
            .into_iter()
            .partition(|(name, _)| name.starts_with(COUNTER));
        for (facet, value) in others {
            self.expect(line, &facet, &value);
        }
        if line.path == "/pools/default" && status == 200 {
            self.observe_counters(line, &counters, lines);
        }
        if line.path == "/pools/default/serverGroups" {
            self.note_server_groups(line);
        }
        if let Some(shape) = &line.shape {
            let ours = self.read(&line.channel()).1;
            for field in facets::shape_differences("", shape, &ours) {
                if !self.excuse(line, &field) {
                    self.complain(line, &field, &"another".into(), &"shape".into());
                }
            }
        }
    }

    fn observe_counters(&mut self, line: &Line, recorded: &Facets, lines: &[Line]) {
        let count = |facets: &Facets, name: &str| facets.get(name).and_then(Value::as_i64).unwrap_or(0);
        let ours = self.histories[&line.channel()].states.last().unwrap();
        let leads = self.counter_leads.get_or_insert_with(|| {
            let bodies = lines.iter().filter_map(|line| line.json.as_ref()?["counters"].as_object());
            let names = bodies.flatten().map(|(name, _)| format!("{COUNTER}{name}"));
            names.map(|name| (name.clone(), count(recorded, &name) - count(ours, &name))).collect()
        });
        for (name, lead) in leads.clone() {
            let expected = count(recorded, &name) - lead;
            self.expect(line, &name, &if expected == 0 { Value::Null } else { expected.into() });
        }
    }

    fn matches(&mut self, line: &Line, facet: &str, value: &Value) -> bool {
        let history = self.histories.get_mut(&line.channel()).unwrap();
        let from = if line.poll {
            history.matched.get(facet).copied().unwrap_or(0)
        } else {
            history.states.len() - 1
        };
        let shows = |state: &Facets| state.get(facet).unwrap_or(&Value::Null) == value;
        let found = history.states[from..].iter().position(shows);
        found.inspect(|at| _ = history.matched.insert(facet.to_owned(), from + at)).is_some()
    }

    fn expect(&mut self, line: &Line, facet: &str, value: &Value) {
        let ours = self.histories[&line.channel()].states.last().and_then(|state| state.get(facet)).cloned();
        if !self.matches(line, facet, value)
            && !self.excuse(line, facet)
            && !self.wait_for(|replay| replay.matches(line, facet, value))
        {
            self.complain(line, facet, value, &ours.unwrap_or_default());
        }
    }

    fn excuse(&mut self, line: &Line, facet: &str) -> bool {
        let covers = |(_, times, _, names, _): &&Difference| {
            times.contains(&line.t) && names.split('|').any(|name| facet.starts_with(name))
        };
        self.known
            .iter()
            .position(covers)
            .inspect(|index| _ = self.used.entry(*index).or_default().insert(line.number))
            .is_some()
    }

    fn complain(&mut self, line: &Line, facet: &str, recorded: &Value, ours: &Value) {
        let Line { t, node, path, .. } = line;
        self.complaints
            .push(format!("at {t} s, n{node} {path}, {facet}: recorded {recorded}, simulated {ours}"));
    }
}

fn apply_to_node(lab: &mut Lab, event: &str, node: u8) {
    match event {
        "kill" => lab.kill(node),
        "wipe" => _ = lab.disks.remove(&node),
        "boot" => lab.boot(node),
        "join" => lab.add(0, node, "kv"),
        "cut" => lab.world.cut_off(lab.ids[&node]),
        "reconnect" => lab.world.reconnect(lab.ids[&node]),
        "resolve" | "unresolve" => lab.world.set_resolvable(&host(node), event == "resolve"),
        "warmup8" => lab.world.inject(&host(node), Fault::SlowWarmup { extra: 7_000 }),
        "warmup70" => lab.world.inject(&host(node), Fault::SlowWarmup { extra: 69_000 }),
        _ => panic!("unknown event {event}"),
    }
}
