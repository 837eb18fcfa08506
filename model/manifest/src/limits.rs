//! How much a manifest may ask for.

pub const CLASS_SIZE_MAX: i64 = ballast_model::Topology::SIZE_MAX as i64;
pub const CLASSES_MAX: usize = 20;
pub const ANALYTICS_VOLUMES_MAX: usize = 16;
/// With [`CLASSES_MAX`], this lets old and new blueprints fit into a ledger of 1 MiB.
pub const BLUEPRINT_BYTES_MAX: usize = 16 << 10;
/// Of each kind, for one resource.
pub const PROBLEMS_MAX: usize = 50;
pub const FILE_BYTES_MAX: usize = 4 << 20;
pub const DOCUMENTS_MAX: usize = 10_000;
pub const NESTING_MAX: usize = 64;
/// Values in one file, with aliases expanded.
pub const NODES_MAX: usize = 250_000;
