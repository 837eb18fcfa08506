//! Checks Ballast's promises from outside.
