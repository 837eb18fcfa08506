//! Every channel has 5 s to speak about a cluster that differs from its spec.

use std::collections::{BTreeMap, BTreeSet};

use super::{Checker, Moment, seconds};
use crate::cluster::NOTICE;
use crate::{Channel, Fact, Millis};

#[derive(Clone, Default)]
pub struct NeverSilent {
    /// The last time that nothing at all was wrong. The operator may know of trouble before it is shown.
    calm_at: Millis,
    short_since: Option<Millis>,
    /// When ballastctl and the conditions last stopped explaining.
    hushed_at: BTreeMap<Channel, Millis>,
    /// The channels whose silence has been named since the cluster fell short.
    named: BTreeSet<Channel>,
}

impl Checker for NeverSilent {
    fn check(&mut self, moment: Moment, fact: &Fact) -> Option<String> {
        let Moment { now, cluster, rules } = moment;
        if let Fact::Said(channel, _) = fact
            && cluster.said.get(channel).is_some_and(|(_, before)| !before.text.is_empty())
        {
            self.hushed_at.insert(*channel, now);
        }
        if *fact != Fact::Tick {
            return None;
        }
        let Some(shortfall) = cluster.shortfall() else {
            // What has been said of a standing finding still explains an edit that it holds up.
            if !cluster.needs_person() && cluster.troubles.values().all(|it| it.unreachable.is_none()) {
                self.calm_at = now;
            }
            self.short_since = None;
            self.named.clear();
            return None;
        };
        let since = *self.short_since.get_or_insert(now);
        let unnamed = rules.channels.iter().filter(|channel| !self.named.contains(channel));
        let silent: Vec<_> = unnamed.filter(|channel| self.is_silent(moment, **channel, since)).collect();
        self.named.extend(silent.iter().copied());
        let channels: Vec<_> = silent.iter().map(ToString::to_string).collect();
        (!silent.is_empty()).then(|| {
            let (length, channels) = (seconds(now - since), channels.join(", "));
            format!("not at its spec for {length} ({shortfall}), and nothing says why in {channels}")
        })
    }
}

impl NeverSilent {
    fn is_silent(&self, moment: Moment, channel: Channel, short_since: Millis) -> bool {
        let said = moment.cluster.said.get(&channel);
        if matches!(channel, Channel::Cli | Channel::Conditions) {
            let is_sampled = channel == Channel::Cli && moment.rules.samples_cli;
            let known_at = if is_sampled { said.map_or(0, |(at, _)| *at) } else { moment.now };
            let since = short_since.max(self.hushed_at.get(&channel).copied().unwrap_or(0));
            return said.is_none_or(|(_, it)| it.text.is_empty())
                && known_at > moment.deadline_to_speak(since);
        }
        // Each death is news of its own, even in a cluster that was short already.
        let troubles = moment.cluster.active().map(|(name, _)| moment.cluster.trouble(name));
        let deaths = troubles.filter_map(|trouble| trouble.unreachable.zip(trouble.shown_down));
        deaths.chain([(self.calm_at, short_since)]).any(|(happened_at, shown_at)| {
            said.is_none_or(|(at, _)| at + NOTICE < happened_at)
                && moment.now > moment.deadline_to_speak(shown_at.max(short_since))
        })
    }
}
