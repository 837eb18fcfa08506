//! From a manifest's fields to the server's parameters.

use ballast_model::{ConfigObject, Values, Version};

use crate::{
    problems::{Path, Problems},
    quantity::Quantity,
};

/// Keys each value by the parameter of its field's row, and leaves out what `version` does not take.
pub fn by_parameter(
    object: &ConfigObject,
    version: Option<Version>,
    fields: &[(&str, Option<String>)],
) -> Values {
    let rows = object.rows().iter().filter(|row| !is_before(version, row.since));
    rows.filter_map(|row| {
        let (_, value) = fields.iter().find(|(field, _)| *field == row.field)?;
        Some((row.param.into(), value.clone()?))
    })
    .collect()
}

/// An image that is given by digest may be of any version, and the server has the last word.
pub fn is_before(version: Option<Version>, bound: Version) -> bool {
    version.is_some_and(|version| version < bound)
}

/// A memory quota in MiB.
pub fn quota(quota: Quantity, least_mib: u64, at: &Path, problems: &mut Problems) -> String {
    let amount = if quota.mebibytes() == 0 {
        format!("{} bytes", quota.bytes())
    } else {
        format!("{}Mi", quota.mebibytes())
    };
    problems.refuse_if(
        quota.mebibytes() < least_mib,
        at,
        format!("is {amount}, but must be at least {least_mib}Mi"),
    );
    quota.mebibytes().to_string()
}
