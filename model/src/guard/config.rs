//! Guards of the steps that write settings and buckets.

use super::{Blocker, Checked, Scene, require, still};
use crate::{
    ConfigObject, Step, Values,
    config::{BUCKET_QUOTA_MIB, DATA_QUOTA_MIB, number},
};

pub(super) fn is_bucket_write(step: &Step) -> bool {
    matches!(step, Step::CreateBucket { .. } | Step::Configure { object: ConfigObject::Bucket(_), .. })
}

pub(super) fn counts_against_quota(step: &Step) -> bool {
    is_bucket_write(step) || matches!(step, Step::Configure { object: ConfigObject::Pool, .. })
}

impl Scene<'_> {
    pub(super) fn create_bucket(self, name: &str, values: &Values) -> Checked {
        let object = ConfigObject::Bucket(name.into());
        still(!self.view()?.config.contains_key(&object), "the bucket exists")?;
        self.write(&object, values)
    }

    pub(super) fn configure(self, object: &ConfigObject, values: &Values) -> Checked {
        still(self.view()?.config.contains_key(object), "the server has no such object")?;
        self.write(object, values)
    }

    /// Only what the manifest declares is ever sent, whatever the control plane asks for.
    fn write(self, object: &ConfigObject, values: &Values) -> Checked {
        let spec = self.cluster.wanted.spec.as_ref().ok_or(Blocker::SpecUnusable)?;
        let declared = spec.config.get(object);
        let as_declared =
            values.iter().all(|(param, value)| declared.and_then(|d| d.get(param)) == Some(value));
        still(declared.is_some() && as_declared, "the manifest has changed again")?;
        match object {
            ConfigObject::AutoFailover | ConfigObject::Indexes => return Ok(()),
            ConfigObject::Pool => {}
            ConfigObject::Bucket(_) => self.idle_view().map(drop)?,
        }
        self.fits_quota(object, values)?;
        // With a member down a quota write times out, and a new bucket keeps every node in warm-up.
        self.no_active_member_down()
    }

    fn fits_quota(self, object: &ConfigObject, values: &Values) -> Checked {
        let config = &self.view()?.config;
        let after = |of: &ConfigObject, param| {
            let written = (of == object).then(|| number(values, param)).flatten();
            written.or_else(|| number(config.get(of)?, param))
        };
        let buckets = config.keys().chain((!config.contains_key(object)).then_some(object));
        let needed_mib = buckets.filter_map(|of| after(of, BUCKET_QUOTA_MIB)).fold(0, u64::saturating_add);
        let quota_mib = after(&ConfigObject::Pool, DATA_QUOTA_MIB).unwrap_or(u64::MAX);
        require(needed_mib <= quota_mib, || Blocker::OverQuota { needed_mib, quota_mib })
    }
}
