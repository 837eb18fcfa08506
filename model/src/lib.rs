//! Ballast's vocabulary: observations, steps, guards, findings and plans.
